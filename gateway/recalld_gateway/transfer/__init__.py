"""Export and import, passed between the command line and the services."""
