"""FindSimilar: records that say nearly the same as a text."""

from dataclasses import dataclass

from recalld.v1 import index_pb2 as pb
from recalld_index.calibration import SIMILAR_FACT, SIMILAR_RULE, Scale
from recalld_index.embedder import Embedder
from recalld_index.lexicon import Lexicon, unpack
from recalld_index.records import match_of, visible
from recalld_index.store import ByMeaning, Lookup, Store

_RULES = (pb.RECORD_TYPE_RULE, pb.RECORD_TYPE_PROPOSED_RULE)
_DEFAULT_LIMIT = 10
_SHARED_WORDS_DISCOUNT = 0.1


@dataclass(frozen=True, slots=True)
class Similarity:
    store: Store
    embedder: Embedder
    lexicon: Lexicon
    scale: Scale

    async def find(self, request: pb.FindSimilarRequest) -> list[pb.Match]:
        limit = request.limit if request.limit > 0 else _DEFAULT_LIMIT
        threshold = SIMILAR_RULE if request.type in _RULES else SIMILAR_FACT
        embedding = self.embedder.embed(request.text)
        tokens = set(self.lexicon.bag(request.text).tolist())
        meaning = ByMeaning((await embedding)[0].tolist())
        selection = visible(pb.RecordFilter(types=[request.type]))
        [hits] = await self.store.search([Lookup(meaning, selection, max(limit, _DEFAULT_LIMIT))])
        for hit in self.scale.level(hits):
            hit.score -= _SHARED_WORDS_DISCOUNT * _shared_frame(tokens, set(unpack(hit.payload["bag"]).tolist()))
        hits.sort(key=lambda hit: -hit.score)
        return [match_of(hit.payload, min(hit.score, 1)) for hit in hits[:limit] if hit.score >= threshold]


def _shared_frame(ours: set[int], theirs: set[int]) -> float:
    """The share of words in common, where each text also has words of its own.

    Those lift the cosine of "Keep your answers short" and "Keep your functions short", which say different things.
    A text that only adds to the other, if only a "never", is about the same thing.
    """
    shared = len(ours & theirs)
    return shared / max(len(ours), len(theirs)) if shared < min(len(ours), len(theirs)) else 0.0
