"""Published rankings: their documents, versions, models and history."""
