"""Using a finished model, without the study that made it."""
