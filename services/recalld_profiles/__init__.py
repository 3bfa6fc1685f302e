"""Accounts, keys, profiles, routes, tags and KV."""
