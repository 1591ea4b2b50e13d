"""Filters, encoding, imputation and resampling, fitted on training rows alone."""
