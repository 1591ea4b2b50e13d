"""What runs on one split of the rows."""
