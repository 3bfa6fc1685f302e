"""SearchRecords: one ranking by meaning, keywords and context. docs/search.md describes the method."""

from itertools import islice
from operator import itemgetter

from recalld.v1.index_pb2 import Match, SearchRecordsRequest
from recalld_core.caller import caller
from recalld_index import candidates, scoring
from recalld_index.calibration import RELEVANT, Scale
from recalld_index.embedder import Embedder
from recalld_index.keywords import count_terms
from recalld_index.lexicon import Lexicon
from recalld_index.names import SharedNames
from recalld_index.queries import Part, parts_of
from recalld_index.records import match_of, owner, visible
from recalld_index.store import ByMeaning, ByTerms, Hit, Lookup, Selection, Store

_DEFAULT_LIMIT = 10
_MOST_TERMS = 128
_PASTED_DISCOUNT = 0.08
# Once a prompt has one relevant record, others may fall this far short of the floor.
_COMPANION_ALLOWANCE = 0.05


class Ranker:
    def __init__(self, store: Store, embedder: Embedder, lexicon: Lexicon, scale: Scale) -> None:
        self._store = store
        self._embedder = embedder
        self._lexicon = lexicon
        self._scale = scale
        self._names = SharedNames(store)

    async def search(self, request: SearchRecordsRequest) -> list[Match]:
        selection, limit = visible(request.filter), request.limit if request.limit > 0 else _DEFAULT_LIMIT
        parts = parts_of(request.query)
        if request.keywords_only:
            hits = await self._by_terms(" ".join(part.keywords for part in parts), selection, limit)
        else:
            hits = [hit for part in parts for hit in await self._rank(part, selection, limit)]
            hits = _best_first(hits)[:limit]
            hits = _relevant(hits) if request.relevant_only else hits
        return list(map(match_of, hits))

    async def _rank(self, part: Part, selection: Selection, limit: int) -> list[Hit]:
        text, names = await self._names.split(part.meaning, owner(caller().profile_id))
        # The embedder's thread works while the store looks for the keywords.
        embedding = self._embedder.embed(text)
        by_terms = await self._by_terms(part.keywords, selection, candidates.DEPTH)
        bag = self._lexicon.bag(text)
        meaning = ByMeaning((await embedding)[0].tolist())
        found = await candidates.gather(self._store, selection, meaning, by_terms, limit)
        scores = scoring.score(found, self._scale, self._lexicon, bag, names)
        return [(card, score - _PASTED_DISCOUNT * part.pasted) for card, score in scores.items()]

    async def _by_terms(self, text: str, selection: Selection, limit: int) -> list[Hit]:
        terms = dict.fromkeys(islice(await count_terms(text), _MOST_TERMS), 1.0)
        if not terms:
            return []
        [hits] = await self._store.search([Lookup(ByTerms(terms, owner(caller().profile_id)), selection, limit)])
        return hits


def _best_first(hits: list[Hit]) -> list[Hit]:
    """Each record once, at its best score. Of equals, the later one comes first."""
    best: dict[int, Hit] = {}
    for hit in sorted(hits, key=itemgetter(1, 0), reverse=True):
        best.setdefault(hit[0].key, hit)
    return list(best.values())


def _relevant(hits: list[Hit]) -> list[Hit]:
    if not hits or hits[0][1] < RELEVANT:
        return []
    return [(card, score) for card, score in hits if score >= RELEVANT - _COMPANION_ALLOWANCE]
