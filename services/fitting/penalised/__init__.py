"""LASSO, elastic-net and ridge paths."""
