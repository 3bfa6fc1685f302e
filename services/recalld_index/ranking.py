"""SearchRecords: one absolute score from meaning and keywords."""

from recalld.v1.index_pb2 import Match, SearchRecordsRequest
from recalld_core.caller import caller
from recalld_index.calibration import Calibration
from recalld_index.embedder import Embedder
from recalld_index.keywords import count_terms
from recalld_index.records import match_of, owner, visible
from recalld_index.store import Among, ByMeaning, ByTerms, Lookup, Store

_CANDIDATES = 50
_KEYWORD_WEIGHT = 0.012


async def search(
    store: Store, embedder: Embedder, calibration: Calibration, request: SearchRecordsRequest
) -> list[Match]:
    limit = request.limit or 10
    text = request.query if len(request.query) < 1000 else f"{request.query[:400]} {request.query[-400:]}"
    selection, depth = visible(request.filter), max(limit, _CANDIDATES)
    terms = ByTerms(dict.fromkeys(await count_terms(text), 1.0), owner(caller().profile_id))
    [by_terms] = await store.search([Lookup(terms, selection, depth)])
    if request.keywords_only:
        return [match_of(hit.payload, hit.score) for hit in by_terms[:limit]]

    meaning = ByMeaning((await embedder.embed(text))[0].tolist())
    among = selection.where(Among([hit.key for hit in by_terms]))
    nearest, others = await store.search([Lookup(meaning, selection, depth), Lookup(meaning, among, depth)])
    cosines = {hit.key: hit.score for hit in nearest + others}
    keywords = {hit.key: hit.score for hit in by_terms}
    matches = [
        match_of(hit.payload, cosines.get(key, 0.65) + _KEYWORD_WEIGHT * keywords.get(key, 0))
        for key, hit in {hit.key: hit for hit in nearest + by_terms}.items()
    ]
    matches.sort(key=lambda match: (-match.score, match.id))
    return [match for match in matches[:limit] if not request.relevant_only or match.score >= calibration.relevant]
