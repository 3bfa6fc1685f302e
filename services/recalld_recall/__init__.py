"""One ranking over all records."""
