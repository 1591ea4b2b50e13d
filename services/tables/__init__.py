"""From a file's bytes to a `Table` of named columns."""
