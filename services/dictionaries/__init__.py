"""What is declared about a table: data dictionaries, and the conventions of REDCap's exports."""
