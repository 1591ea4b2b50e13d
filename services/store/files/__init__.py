"""Where datasets' bytes are kept: a folder or a bucket, and the scratch space beside it."""
