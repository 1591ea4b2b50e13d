"""The fits and sums that a fold's selectors and models share."""
