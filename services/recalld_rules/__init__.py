"""Rules and their approval."""
