"""Names that much of a profile shares: its people, its product.

In a query such a name draws the vector toward every record that mentions it, and away from what is asked. So it is
left out of the vector, and favours the records that name it early, which are the ones about it.
"""

import time
from collections import Counter
from functools import lru_cache

from recalld.v1.index_pb2 import RECORD_TYPE_FACT
from recalld_index.keywords import content_words, name_terms
from recalld_index.store import OneOf, Selection, Store

# How far a record is about its first name, its second, and so on.
_PROMINENCE = (1.0, 1.0, 0.4, 0.2)
_OPENING_CHARACTERS = 500
_SHARED_BY = 0.25
_SAMPLE = 128
_SMALLEST_SAMPLE = 40
# A profile smaller than a sample changes quickly.
_FRESH_SECONDS = {True: 60.0, False: 1.0}
_PROFILES_KEPT = 1000


def first_names(text: str) -> list[int]:
    names = dict.fromkeys(term for word in text[:_OPENING_CHARACTERS].split() for term in name_terms(word))
    return list(names)[: len(_PROMINENCE)]


@lru_cache(maxsize=4096)
def prominence(wanted: frozenset[int], names: tuple[int, ...]) -> float:
    for name, weight in zip(names, _PROMINENCE, strict=False):
        if name in wanted:
            return weight
    return 0.0


class SharedNames:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._known: dict[str, tuple[float, set[int]]] = {}

    async def split(self, query: str, owner: str) -> tuple[str, frozenset[int]]:
        """The query without the owner's shared names, and those names. A query of nothing else stays whole."""
        words = query.split()
        named = frozenset(term for word in words for term in name_terms(word))
        if not named or not (shared := named & await self._of(owner)):
            return query, frozenset()
        rest = " ".join(word for word in words if not (terms := name_terms(word)) or not shared.issuperset(terms))
        return rest if content_words(rest) else query, shared

    async def _of(self, owner: str) -> set[int]:
        fresh_until, names = self._known.get(owner, (0.0, set()))
        if fresh_until < time.monotonic():
            facts = Selection((OneOf("owner", [owner]), OneOf("type", [str(RECORD_TYPE_FACT)])))
            sample = await self._store.sample(facts, _SAMPLE)
            counts = Counter(name for card in sample for name in card.names)
            enough = _SHARED_BY * len(sample) if len(sample) >= _SMALLEST_SAMPLE else len(sample)
            names = {name for name, count in counts.items() if count > enough}
            if len(self._known) >= _PROFILES_KEPT:
                self._known.clear()
            self._known[owner] = (time.monotonic() + _FRESH_SECONDS[len(sample) == _SAMPLE], names)
        return names
