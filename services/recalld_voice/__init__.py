"""The user's writing voice."""
