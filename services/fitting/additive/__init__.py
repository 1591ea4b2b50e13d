"""The additive model's columns and penalties."""
