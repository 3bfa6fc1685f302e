"""Qdrant Edge. It holds the GIL through every call, so it runs in a process of its own."""
