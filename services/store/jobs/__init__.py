"""Experiments and validations: the queue of their tasks, and their results."""
