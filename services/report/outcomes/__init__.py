"""What the report says of the outcome, with one file for each kind."""
