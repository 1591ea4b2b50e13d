"""Checks of the whole cohort that set leaks and repeated columns aside."""
