"""SearchRecords: one ranking by meaning, keywords and context. docs/search.md describes the method."""

from itertools import islice

from recalld.v1.index_pb2 import Match, SearchRecordsRequest
from recalld_core.caller import caller
from recalld_index import candidates, scoring
from recalld_index.calibration import RELEVANT, Scale
from recalld_index.embedder import Embedder
from recalld_index.keywords import content_words, count_terms
from recalld_index.lexicon import Lexicon
from recalld_index.names import SharedNames
from recalld_index.prompt_map import PromptMap
from recalld_index.queries import Part, parts_of
from recalld_index.records import match_of, owner, visible
from recalld_index.scoring import Scored
from recalld_index.store import ByMeaning, ByTerms, Hit, Lookup, Selection, Store

_DEFAULT_LIMIT = 10
_MOST_TERMS = 128
_PASTED_DISCOUNT = 0.04
# Shared words put related records in order, but a prompt on another subject has some too. So meaning counts most.
_COSINE_SHARE = 0.75
# Once a prompt has one relevant record, others may fall this far short of the floor, unless the best is clearly ahead.
_COMPANION_ALLOWANCE = 0.05
_CLEAR_LEAD = 0.2


class Ranker:
    def __init__(
        self, store: Store, embedder: Embedder, lexicon: Lexicon, scale: Scale, prompt_map: PromptMap | None
    ) -> None:
        self._store = store
        self._embedder = embedder
        self._lexicon = lexicon
        self._scale = scale
        self._prompt_map = prompt_map
        self._names = SharedNames(store)

    async def search(self, request: SearchRecordsRequest) -> list[Match]:
        selection, limit = visible(request.filter), request.limit if request.limit > 0 else _DEFAULT_LIMIT
        parts = parts_of(request.query)
        if request.keywords_only:
            hits = await self._by_terms(" ".join(part.keywords for part in parts), selection, limit)
            return [match_of(card, score) for card, score in hits]
        if request.relevant_only:
            # The vector of "what about that?" lies near every short record.
            parts = [part for part in parts if content_words(part.meaning)]
        scored = [hit for part in parts for hit in await self._rank(part, selection, limit)]
        return _best(_relevant(scored) if request.relevant_only else scored, limit)

    async def _rank(self, part: Part, selection: Selection, limit: int) -> list[Scored]:
        text, names = await self._names.split(part.meaning, owner(caller().profile_id))
        # The embedder's thread works while the store looks for the keywords.
        embedding = self._embedder.embed(text)
        by_terms = await self._by_terms(part.keywords, selection, candidates.DEPTH)
        bag = self._lexicon.bag(text)
        vector = (await embedding)[0]
        meaning = ByMeaning((self._prompt_map.turn(vector) if self._prompt_map else vector).tolist())
        found = await candidates.gather(self._store, selection, meaning, by_terms, limit)
        scored = scoring.score(found, self._scale, self._lexicon, bag, names)
        if part.pasted:
            return [(score - _PASTED_DISCOUNT, card, cosine - _PASTED_DISCOUNT) for score, card, cosine in scored]
        return scored

    async def _by_terms(self, text: str, selection: Selection, limit: int) -> list[Hit]:
        terms = dict.fromkeys(islice(await count_terms(text), _MOST_TERMS), 1.0)
        if not terms:
            return []
        [hits] = await self._store.search([Lookup(ByTerms(terms, owner(caller().profile_id)), selection, limit)])
        return hits


def _best(scored: list[Scored], limit: int) -> list[Match]:
    """Each record once, at its best score."""
    best: dict[int, Match] = {}
    for score, card, _ in sorted(scored, reverse=True):
        if len(best) == limit:
            break
        if card.key not in best:
            best[card.key] = match_of(card, score)
    return list(best.values())


def _relevant(scored: list[Scored]) -> list[Scored]:
    relevances = [_COSINE_SHARE * cosine + (1 - _COSINE_SHARE) * score for score, _, cosine in scored]
    if (best := max(relevances, default=0)) < RELEVANT:
        return []
    floor = min(max(RELEVANT - _COMPANION_ALLOWANCE, best - _CLEAR_LEAD), RELEVANT)
    return [hit for hit, relevance in zip(scored, relevances, strict=True) if relevance >= floor]
