"""The predictions and metrics of a time to an event."""
