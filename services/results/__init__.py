"""The results document, as it is stored and served."""
