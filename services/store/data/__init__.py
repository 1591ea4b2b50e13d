"""Datasets: their rows, their dictionaries, and what depends on them."""
