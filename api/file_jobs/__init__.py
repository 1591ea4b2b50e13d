"""Work on users' files, in helper processes."""
