"""L2-penalised linear models on many prefixes of one ordered set of columns, fitted together."""
