"""Processes that claim queued tasks and run them."""
