"""A bedside score card: a few bands for each feature, and whole-number points."""
