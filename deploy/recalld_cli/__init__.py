"""The `recalld` command and the local supervisor."""
