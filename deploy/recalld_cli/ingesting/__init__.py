"""`recalld ingest`: files and folders become documents."""
