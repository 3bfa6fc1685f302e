"""Turn the index's matches into hits. Their owners have the last word, so a late index brings nothing back."""

import asyncio
from collections.abc import Sequence

from recalld.v1 import index_pb2
from recalld.v1.records_pb2 import Hit, LoadHitsRequest
from recalld_core.paging import start_fitting
from recalld_core.peers import Peers

# Matches to ask for beyond those wanted, since a few may be gone or disputed.
_SPARE = 2
# Of a hit's content as JSON. Only an imported record can be longer.
_LONGEST_CONTENT = 30_000
_OWNERS = {
    index_pb2.RECORD_TYPE_FACT: "memory",
    index_pb2.RECORD_TYPE_DISPUTED_FACT: "memory",
    index_pb2.RECORD_TYPE_ACTION: "topics",
    index_pb2.RECORD_TYPE_SECTION: "knowledge",
}


async def find_hits(peers: Peers, search: index_pb2.SearchRecordsRequest, wanted: int) -> list[Hit]:
    """The best `wanted` hits, with the disputed facts that rank among them."""
    search.limit = wanted + _SPARE
    while True:
        matches = (await peers.index.SearchRecords(search)).matches
        hits = await _load(peers, matches)
        shown = [place for place, hit in enumerate(hits) if not hit.conflict_group]
        if len(shown) >= wanted:
            return hits[: shown[wanted - 1] + 1]
        if len(matches) < search.limit:
            return hits
        search.limit *= 4


async def _load(peers: Peers, matches: Sequence[index_pb2.Match]) -> list[Hit]:
    ids_by_owner: dict[str, list[str]] = {}
    for match in matches:
        ids_by_owner.setdefault(_OWNERS[match.type], []).append(match.id)
    calls = [getattr(peers, owner).LoadHits(LoadHitsRequest(ids=ids)) for owner, ids in ids_by_owner.items()]
    # A lone call is spared a task, and two turns of the loop.
    responses = [await calls[0]] if len(calls) == 1 else await asyncio.gather(*calls)
    loaded = {hit.id: hit for response in responses for hit in response.hits}
    hits = []
    for match in matches:
        if hit := loaded.get(match.id):
            hit.score = match.score
            _shorten(hit)
            hits.append(hit)
    return hits


def _shorten(hit: Hit) -> None:
    content = hit.content
    if (start := start_fitting(content, _LONGEST_CONTENT)) != content:
        hit.content, hit.truncated = start, True
