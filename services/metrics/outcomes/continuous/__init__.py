"""The predictions and metrics of a continuous outcome."""
