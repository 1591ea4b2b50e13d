"""Fitted models as plain records, in their features' own units, which can be saved as JSON."""
