"""Solvers and array helpers that know nothing of patients or features."""
