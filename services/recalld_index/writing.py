"""PutRecords: bring points into line with records, embedding only what has changed."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from recalld.v1.index_pb2 import IndexRecord, PutRecordsRequest
from recalld_index.embedder import QUICK_CHARACTERS, Embedder
from recalld_index.keywords import record_terms
from recalld_index.records import key_of, payload_of
from recalld_index.store import Changes, Payload, Point, Store

T = TypeVar("T")

# Small, so that a search waits little behind a write, and a call that runs out of time keeps its progress.
_BATCH = 8


async def put_records(store: Store, embedder: Embedder, request: PutRecordsRequest) -> None:
    for ids in _batches(request.removed_ids, 8 * _BATCH):
        await store.apply(Changes(removed=[key_of(record_id) for record_id in ids]))

    records = list({record.id: record for record in request.records}.values())
    bulk = request.background or (len(records) > 1 and sum(len(r.text) for r in records) > QUICK_CHARACTERS)
    for batch in _batches(records, _BATCH):
        await _put(store, None if request.keywords_only else embedder, batch, bulk)


async def _put(store: Store, embedder: Embedder | None, records: Sequence[IndexRecord], bulk: bool) -> None:
    keys = [key_of(record.id) for record in records]
    stored = await store.payloads(keys)
    points: list[Point] = []
    payloads: list[tuple[int, Payload]] = []
    for key, record in zip(keys, records, strict=True):
        old, new = stored.get(key, {}), payload_of(record)
        if old.get("digest") != new["digest"] or (embedder and not old["embedded"]):
            terms = await record_terms(record.text)
            vectors = await embedder.embed(record.text, bulk=bulk) if embedder else []
            points.append(Point(key, new | {"embedded": bool(vectors)}, terms, [v.tolist() for v in vectors]))
        elif old | new != old:
            del new["digest"]  # It must stay true of the vectors, even if the text has just changed again.
            payloads.append((key, new))
    if points or payloads:
        await store.apply(Changes(points, payloads))


def _batches(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))
