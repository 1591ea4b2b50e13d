"""Where features come from: the main table's columns, and tables of codes."""
