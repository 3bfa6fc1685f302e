"""FindSimilar: records that say nearly the same as a text."""

from dataclasses import dataclass

from recalld.v1 import index_pb2 as pb
from recalld_index.calibration import SIMILAR_FACT, SIMILAR_RULE, Scale
from recalld_index.embedder import Embedder
from recalld_index.lexicon import Lexicon, tokens_of
from recalld_index.records import match_of, visible
from recalld_index.store import ByMeaning, Lookup, Store

_RULES = (pb.RECORD_TYPE_RULE, pb.RECORD_TYPE_PROPOSED_RULE)
_DEFAULT_LIMIT = 10


@dataclass(frozen=True, slots=True)
class Similarity:
    store: Store
    embedder: Embedder
    lexicon: Lexicon
    scale: Scale

    async def find(self, request: pb.FindSimilarRequest) -> list[pb.Match]:
        limit = request.limit if request.limit > 0 else _DEFAULT_LIMIT
        likeness = SIMILAR_RULE if request.type in _RULES else SIMILAR_FACT
        embedding = self.embedder.embed(request.text)
        tokens = set(self.lexicon.bag(request.text).tolist())
        meaning = ByMeaning((await embedding)[0].tolist())
        selection = visible(pb.RecordFilter(types=[request.type]))
        [hits] = await self.store.search([Lookup(meaning, selection, max(limit, _DEFAULT_LIMIT))])
        scored = [
            (card, min(self.scale.level(cosine), 1) - likeness.frame_discount * _shared_frame(tokens, card.bag))
            for card, cosine in hits
        ]
        alike = sorted((hit for hit in scored if hit[1] >= likeness.threshold), key=lambda hit: -hit[1])
        return [match_of(card, score) for card, score in alike[:limit]]


def _shared_frame(ours: set[int], bag: bytes) -> float:
    """The share of words in common, where each text also has words of its own.

    Those lift the cosine of "Keep your answers short" and "Keep your functions short", which say different things.
    A text that only adds to the other, if only a "never", is about the same thing.
    """
    theirs = tokens_of(bag)
    shared = len(ours & theirs)
    return shared / max(len(ours), len(theirs)) if shared < min(len(ours), len(theirs)) else 0.0
