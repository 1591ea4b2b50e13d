"""What is predicted, with one file for each kind of outcome."""
