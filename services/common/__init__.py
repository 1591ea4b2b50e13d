"""The words that every layer uses: errors, limits, notices and the small-count rule."""
