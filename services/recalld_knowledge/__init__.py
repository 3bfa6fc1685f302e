"""Documents and their sections."""
