"""The predictions and metrics of an outcome of classes."""
