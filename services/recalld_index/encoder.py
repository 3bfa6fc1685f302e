"""Run a converted model: text to tokens, and tokens to a unit vector."""

import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from recalld_index.models import GRAPH, SHAPE, TOKENIZER, WORDS

Vector = NDArray[np.float32]


class Encoder:
    """Its methods block, release the GIL while they compute, and are safe to call from several threads."""

    def __init__(self, folder: Path) -> None:
        shape = json.loads((folder / SHAPE).read_bytes())
        self.dimensions: int = shape["dimensions"]
        self.tokens = _tokenizer(folder / TOKENIZER, sentencepiece=shape["sentencepiece"])
        self._opening, self._closing = shape["framing"]
        self.max_tokens: int = shape["max_tokens"] - 2
        # The word table is most of the model. Reading rows as they are needed keeps it out of our memory.
        self._words = (folder / WORDS).open("rb", buffering=0)
        self._one_core = _session(folder, threads=1)
        self._two_cores = _session(folder, threads=2) if cores() > 1 else self._one_core

    def close(self) -> None:
        self._words.close()

    def encode(self, tokens: Sequence[int]) -> Vector:
        """The vector of at most `max_tokens` tokens."""
        return self.run(self.words_of(tokens))

    def words_of(self, tokens: Sequence[int]) -> Vector:
        size, file = self.dimensions * 2, self._words.fileno()
        rows = b"".join([os.pread(file, size, token * size) for token in (self._opening, *tokens, self._closing)])
        return np.frombuffer(rows, np.float16).astype(np.float32).reshape(1, -1, self.dimensions)

    def run(self, words: Vector, *, two_cores: bool = False) -> Vector:
        [pooled] = (self._two_cores if two_cores else self._one_core).run(None, {"words": words})
        vector: Vector = pooled / np.linalg.norm(pooled)
        return vector


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _tokenizer(path: Path, *, sentencepiece: bool) -> Callable[[str], list[int]]:
    """Only the library that the model needs is imported."""
    if sentencepiece:
        from sentencepiece import SentencePieceProcessor

        return SentencePieceProcessor(str(path)).encode

    from tokenizers import Tokenizer

    encode = Tokenizer.from_file(path).compile().encode
    return lambda text: (
        encode(text, add_special_tokens=False, encode_special_tokens=True, padding=None, truncation=None).ids
    )


def _session(folder: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # The graph is fused already, and a memory plan would be kept for each length of text.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.enable_mem_pattern = False
    # An arena would keep what the longest text took.
    options.enable_cpu_mem_arena = False
    # An idle thread would otherwise spin on, and take its core from the search that follows.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(folder / GRAPH, options, providers=["CPUExecutionProvider"])
