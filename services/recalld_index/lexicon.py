"""Soft word matching: "bought" is near "buy", and "Katze" near "cat", in the model's own table of tokens."""

from binascii import b2a_base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from recalld_index.keywords import content_words
from recalld_index.models import SKETCHES

Floats = NDArray[np.float32]
# The distinct tokens of a text's content words, in the order of the vocabulary and not of the text.
Bag = NDArray[np.uint32]

_LONGEST_TEXT = 8000
# Unrelated tokens reach this cosine by chance.
_CHANCE = 0.2
_SKETCH_LENGTH = 127


@dataclass(frozen=True, slots=True)
class Bags:
    """The bags of several records, end to end. None is empty."""

    # Each distinct token once.
    tokens: Bag
    # For each token of each bag, its place in `tokens`.
    places: NDArray[np.intp]
    starts: NDArray[np.intp]
    sizes: NDArray[np.intp]

    @classmethod
    def unpack(cls, raw: Sequence[bytes]) -> "Bags":
        sizes = np.fromiter(map(len, raw), np.intp, len(raw)) // 4
        tokens, places = np.unique(np.frombuffer(b"".join(raw), "<u4"), return_inverse=True)
        return cls(tokens, places, sizes.cumsum() - sizes, sizes)

    def membership(self) -> NDArray[np.bool_]:
        """Whether each record, by row, holds each of `tokens`."""
        holds = np.zeros((len(self.sizes), len(self.tokens)), np.bool_)
        holds[np.arange(len(self.sizes)).repeat(self.sizes), self.places] = True
        return holds


class Lexicon:
    def __init__(self, folder: Path, tokenize: Callable[[str], list[int]]) -> None:
        self._sketches = np.asarray(np.load(folder / SKETCHES, mmap_mode="r"))
        self._tokenize = tokenize

    def bag(self, text: str) -> Bag:
        """Never empty: token 0 stands in for a text with no content word."""
        return np.array(sorted(set(self._tokenize(content_words(text[:_LONGEST_TEXT])))) or [0], "<u4")

    def packed_bag(self, text: str) -> str:
        return b2a_base64(self.bag(text).tobytes(), newline=False).decode()

    def matches(self, bag: Bag, others: Bags) -> Floats:
        """How well each of the others, by row, matches each token of the bag: from 0 to 1."""
        ours, theirs = (self._sketches.take(tokens, axis=0).astype(np.float32) for tokens in (bag, others.tokens))
        best = np.maximum.reduceat((ours @ theirs.T).take(others.places, axis=1), others.starts, axis=1).T
        matches: Floats = np.maximum(best / _SKETCH_LENGTH**2 - _CHANCE, 0, dtype=np.float32)
        matches /= 1 - _CHANCE
        return matches


def tokens_of(raw: bytes) -> set[int]:
    return set(np.frombuffer(raw, "<u4").tolist())


def salience(bag: Bag) -> Floats:
    """From 0 to 1. A vocabulary lists its commonest tokens first, and those say least."""
    weights: Floats = np.minimum(np.log1p(bag / 25, dtype=np.float32) / 5, 1)
    return weights
