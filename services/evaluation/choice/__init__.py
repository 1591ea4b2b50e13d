"""Which list wins, and how it compares with the references."""
