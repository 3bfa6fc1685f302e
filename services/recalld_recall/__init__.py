"""One ranking over all records, keyword search, and the graph."""
