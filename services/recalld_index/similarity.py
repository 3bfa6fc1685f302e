"""FindSimilar: records that say nearly the same as a text."""

from recalld.v1.index_pb2 import FindSimilarRequest, Match, RecordFilter, RecordType
from recalld_index.calibration import Calibration
from recalld_index.embedder import Embedder
from recalld_index.records import match_of, visible
from recalld_index.store import ByMeaning, Lookup, Store

_RULES = (RecordType.RECORD_TYPE_RULE, RecordType.RECORD_TYPE_PROPOSED_RULE)


async def find_similar(
    store: Store, embedder: Embedder, calibration: Calibration, request: FindSimilarRequest
) -> list[Match]:
    meaning = ByMeaning((await embedder.embed(request.text))[0].tolist())
    [hits] = await store.search([Lookup(meaning, visible(RecordFilter(types=[request.type])), request.limit or 10)])
    threshold = calibration.similar_rule if request.type in _RULES else calibration.similar_fact
    return [match_of(hit.payload, min(hit.score, 1)) for hit in hits if hit.score >= threshold]
