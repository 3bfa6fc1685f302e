"""Embedding and hybrid search."""
