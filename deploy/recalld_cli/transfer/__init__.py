"""`recalld export` and `recalld import`."""
