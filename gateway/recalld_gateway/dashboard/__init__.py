"""The pages on which people see and correct what their agents know."""
