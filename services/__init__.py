"""The product itself, independent of how it is called."""
