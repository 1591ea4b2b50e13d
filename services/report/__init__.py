"""Results as HTML, CSV and figures."""
