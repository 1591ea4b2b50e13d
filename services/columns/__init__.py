"""From a table's cells to typed columns: numbers, labels and dates."""
