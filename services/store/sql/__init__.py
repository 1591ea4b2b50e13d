"""The database: connections, its schema, and what every kind of row shares."""
