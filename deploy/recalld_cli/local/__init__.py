"""The server on one machine: fetching its programs, and starting, watching and stopping its processes."""
