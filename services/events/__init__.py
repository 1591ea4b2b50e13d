"""From tables of time-stamped events to summaries of each row, cut at its prediction time."""
