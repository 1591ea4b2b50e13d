"""Reading each kind of outcome from a table."""
