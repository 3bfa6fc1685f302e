"""The records worth scoring for a query: the nearest by meaning, the best by keyword, and those ones' neighbours."""

from dataclasses import dataclass, replace

from recalld_index.context import REACH
from recalld_index.store import ByMeaning, Hit, Lookup, OneOf, Selection, Store

# Fixed, so that the order of the first hits does not depend on how many are asked for.
DEPTH = 20

_SEEDS = 5
# Facts, actions and sections are numbered apart, so a position may have one of each.
_SERIES = 3
# Positions are shared with other profiles. Where these write at the same time, a profile's own lie further apart.
_WIDE_STRIDE = 32
_MOST_TIES = 5000


@dataclass(frozen=True, slots=True)
class Candidates:
    # With their cosines, in writing order.
    embedded: list[Hit]
    # With their keyword scores, best first. Some may not be embedded yet.
    by_terms: list[Hit]
    stride: int
    # Further records by cosine, to fill a long page.
    reserve: list[Hit]


async def gather(store: Store, selection: Selection, meaning: ByMeaning, by_terms: list[Hit], limit: int) -> Candidates:
    """Keyword hits are known while the query is being embedded, so one more call to the store brings the rest."""
    seeds = [card.position for card, _ in by_terms[:_SEEDS]]
    near = _around(seeds, 1)

    def at(positions: set[int]) -> Lookup:
        return Lookup(meaning, selection.where(OneOf("position", list(positions))), _SERIES * len(positions))

    lookups = [Lookup(meaning, selection, DEPTH)]
    if by_terms:
        lookups.append(at(near | {card.position for card, _ in by_terms}))
    nearest, *others = await store.search(lookups)
    stride = 1
    if others and len(nearest) >= DEPTH and sum(card.position in near for card, _ in others[0]) < 0.6 * len(near):
        stride = _WIDE_STRIDE
        others += await store.search([at(_around(seeds, stride))])
    embedded = {hit[0].key: hit for hits in (nearest, *others) for hit in hits}
    further = await _with_all_ties(store, Lookup(meaning, selection, limit)) if limit > len(nearest) == DEPTH else []
    return Candidates(
        sorted(embedded.values()), by_terms, stride, [hit for hit in further if hit[0].key not in embedded]
    )


async def _with_all_ties(store: Store, lookup: Lookup) -> list[Hit]:
    """Which of equal records the store picks depends on the limit, so pages would repeat some and skip others."""
    size = lookup.limit + 1
    while True:
        [hits] = await store.search([replace(lookup, limit=size)])
        if len(hits) < size or hits[-1][1] < hits[lookup.limit - 1][1] or size >= _MOST_TIES:
            return hits
        size = min(4 * size, _MOST_TIES)


def _around(seeds: list[int], stride: int) -> set[int]:
    return {seed + step for seed in seeds for step in range(-REACH * stride, REACH * stride + 1)}
