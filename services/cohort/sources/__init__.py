"""Where features come from: the main table's columns, tables of codes, and tables of events."""
