"""Thresholds, and the scale of cosines that they hold on. docs/search.md says how they were chosen."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from recalld_index.encoder import Encoder, Vector

Cosine = TypeVar("Cosine", float, Vector)


@dataclass(frozen=True, kw_only=True, slots=True)
class Likeness:
    threshold: float
    # What the cosine loses when two texts are one frame of words, filled in differently.
    frame_discount: float


RELEVANT = 0.665
SIMILAR_FACT = Likeness(threshold=0.75, frame_discount=0.1)
# Stricter, since a false alarm refuses a write.
SIMILAR_RULE = Likeness(threshold=0.78, frame_discount=0.2)

_UNRELATED_TEXTS = (
    "The build fails on a missing header.",
    "Her sister moved to Lisbon last spring.",
    "How long should rice be boiled?",
    "Invoices are due within thirty days.",
    "Glaciers carved this valley.",
    "Rename the second column.",
)
# Their mean cosine with the default model.
_USUALLY_UNRELATED = 0.521


@dataclass(frozen=True, slots=True)
class Scale:
    """Brings a model's cosines to the default model's range: unrelated texts get 0.05 from some, 0.75 from others."""

    stretch: float

    @classmethod
    def measure(cls, encoder: Encoder) -> "Scale":
        vectors = np.array([encoder.encode(encoder.tokens(text)) for text in _UNRELATED_TEXTS])
        unrelated = float((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].mean())
        return cls((1 - _USUALLY_UNRELATED) / max(1 - unrelated, 0.01))

    def level(self, cosine: Cosine) -> Cosine:
        return cosine * self.stretch + (1 - self.stretch)
