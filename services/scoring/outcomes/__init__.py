"""What a saved model predicts, with one file for each kind of outcome."""
