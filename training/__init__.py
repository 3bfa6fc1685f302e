"""How the files that recalld has learned were made."""
