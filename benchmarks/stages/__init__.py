"""Each stage beside its peers."""
