"""Records that were written one after another, on one subject, lend each other what they leave unsaid."""

from collections.abc import Sequence

import numpy as np

from recalld_index.lexicon import Bags, Floats
from recalld_index.store import Card

# The records on each side that count as a record's neighbours.
REACH = 2

# Neighbours are unrelated while they share this little of their tokens, and fully related from the second figure.
_UNRELATED, _RELATED = 0.1, 0.3


def ends_asking(text: str) -> bool:
    return any(mark in text[-150:] for mark in "?？؟")


class Context:
    """The bonds among some records in writing order. A step of `stride` positions is the way to a next record."""

    def __init__(self, cards: Sequence[Card], bags: Bags, stride: int) -> None:
        # Each profile's records of each type are a series, set far from the others.
        starts = {series: number << 50 for number, series in enumerate({card.series for card in cards})}
        places = np.array([starts[card.series] + card.position for card in cards])
        shared = bags.shared(REACH)
        self._bonds: dict[int, Floats] = {}
        for step in range(1, min(REACH + 1, len(cards))):
            gaps = places[step:] - places[:-step]
            overlap = shared[step - 1, :-step] / np.sqrt(bags.sizes[step:] * bags.sizes[:-step])
            related = np.minimum(np.maximum(overlap - _UNRELATED, 0) / (_RELATED - _UNRELATED), 1)
            self._bonds[step] = (related * ((gaps > 0) & (gaps <= REACH * stride))).astype(np.float32)
            if step == 1:
                self._follows = self._bonds[1] * (gaps <= stride)

    def gain(self, values: Floats) -> Floats:
        """For each record, by row, how far its best neighbour exceeds it, column by column."""
        gain = np.zeros_like(values)
        for step, bond in self._bonds.items():
            rise = (values[step:] - values[:-step]) * bond[:, None]
            np.maximum(gain[:-step], rise, out=gain[:-step])
            np.maximum(gain[step:], -rise, out=gain[step:])
        return gain

    def from_previous(self, values: Floats) -> Floats:
        """For each record, the value of the one that it follows."""
        passed = np.zeros_like(values)
        if self._bonds:
            passed[1:] = values[:-1] * self._follows
        return passed
