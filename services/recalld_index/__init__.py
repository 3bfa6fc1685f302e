"""Embedding and hybrid search."""

import os

# NumPy's matrices here are tiny. Its idle threads would spin after each, on the cores that the embedder needs.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
