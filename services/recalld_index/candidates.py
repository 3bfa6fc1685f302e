"""The records worth scoring for a query: the nearest by meaning, the best by keyword, and their neighbours."""

from dataclasses import dataclass

from recalld_index.calibration import Scale
from recalld_index.context import REACH
from recalld_index.store import Among, ByMeaning, Hit, Lookup, OneOf, Payload, Selection, Store

# Fixed, so that the order of the first hits does not depend on how many are asked for.
DEPTH = 30

_SEEDS = 6
# Positions are shared with other profiles. Where these write at the same time, a profile's own lie further apart.
_STRIDES = (1, 32)


@dataclass(frozen=True, slots=True)
class Candidates:
    payloads: dict[int, Payload]
    # Records that are not embedded yet have none.
    cosines: dict[int, float]
    keyword_scores: dict[int, float]
    stride: int
    # Further records, to fill a long page.
    reserve: list[Hit]


async def gather(
    store: Store, scale: Scale, selection: Selection, meaning: ByMeaning, by_terms: list[Hit], limit: int
) -> Candidates:
    matched = Lookup(meaning, selection.where(Among([hit.key for hit in by_terms])), DEPTH, with_payload=False)
    found, matched_cosines = map(
        scale.level, await store.search([Lookup(meaning, selection, max(limit, DEPTH)), matched])
    )
    nearest = found[:DEPTH]
    payloads = {hit.key: hit.payload for hit in by_terms + nearest}
    cosines = {hit.key: hit.score for hit in matched_cosines + nearest}

    seeds = {hit.payload["position"] for hit in nearest[:_SEEDS] + by_terms[:_SEEDS]}
    expected = _around(seeds, 1)
    for stride in _STRIDES:
        positions = _around(seeds, stride)
        # Fewer hits than were asked for means that there are no others.
        if len(nearest) == DEPTH:
            unseen = Selection(
                (OneOf("position", list(positions)), *selection.must), (Among(list(payloads)), *selection.must_not)
            )
            [neighbours] = map(scale.level, await store.search([Lookup(meaning, unseen, 2 * len(expected))]))
            payloads |= {hit.key: hit.payload for hit in neighbours}
            cosines |= {hit.key: hit.score for hit in neighbours}
        if sum(payload["position"] in positions for payload in payloads.values()) >= len(expected) * 0.6:
            break
    return Candidates(payloads, cosines, {hit.key: hit.score for hit in by_terms}, stride, found[DEPTH:])


def _around(seeds: set[int], stride: int) -> set[int]:
    return {seed + step for seed in seeds for step in range(-REACH * stride, REACH * stride + 1)}
