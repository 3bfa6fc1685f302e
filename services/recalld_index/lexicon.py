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
_ROW_BITS = 16


@dataclass(frozen=True, slots=True)
class Bags:
    """The bags of several records, end to end. None is empty."""

    tokens: Bag
    starts: NDArray[np.intp]
    sizes: NDArray[np.intp]

    @classmethod
    def unpack(cls, raw: Sequence[bytes]) -> "Bags":
        sizes = np.fromiter(map(len, raw), np.intp, len(raw)) // 4
        return cls(np.frombuffer(b"".join(raw), "<u4"), sizes.cumsum() - sizes, sizes)

    def shared(self, reach: int) -> NDArray[np.intp]:
        """How many tokens each bag, by column, shares with the next bag, with the one after that, and so on."""
        count = len(self.sizes)
        # In this order, the bags that hold one token stand side by side, and their marks differ by their distance.
        marks = self.tokens.astype(np.intp) << _ROW_BITS | np.arange(count).repeat(self.sizes)
        marks.sort()
        cells = []
        for step in range(1, reach + 1):
            distances = marks[step:] - marks[:-step]
            [near] = (distances <= reach).nonzero()
            cells.append((distances[near] - 1) * count + (marks[near] & (1 << _ROW_BITS) - 1))
        return np.bincount(np.concatenate(cells), minlength=reach * count).reshape(reach, count)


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
        best = np.maximum.reduceat(ours @ theirs.T, others.starts, axis=1).T
        matches: Floats = np.maximum(best / _SKETCH_LENGTH**2 - _CHANCE, 0, dtype=np.float32)
        matches /= 1 - _CHANCE
        return matches


def tokens_of(raw: bytes) -> set[int]:
    return set(np.frombuffer(raw, "<u4").tolist())


def salience(bag: Bag) -> Floats:
    """From 0 to 1. A vocabulary lists its commonest tokens first, and those say least."""
    weights: Floats = np.minimum(np.log1p(bag / 25, dtype=np.float32) / 5, 1)
    return weights
