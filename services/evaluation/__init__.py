"""Validation of rankings, and the conclusions drawn from it."""
