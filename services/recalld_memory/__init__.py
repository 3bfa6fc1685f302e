"""Facts, conflicts and contacts."""
