"""Embedding and hybrid search."""

import os

# NumPy's matrices here are tiny. Its idle threads would spin after each, on the cores that the embedder needs.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# ONNX Runtime would otherwise keep a device id and report to its makers. It reads this as it loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
