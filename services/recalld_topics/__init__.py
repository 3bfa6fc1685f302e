"""Topics, work history, runs and assets."""
