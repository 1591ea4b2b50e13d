"""Models fitted to every prefix of a ranking; `registry` lists them."""
