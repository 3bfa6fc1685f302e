"""PutRecords: bring points into line with records, embedding only what has changed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from recalld.v1.index_pb2 import IndexRecord, PutRecordsRequest
from recalld_index.context import ends_asking
from recalld_index.embedder import QUICK_CHARACTERS, Embedder
from recalld_index.keywords import record_terms
from recalld_index.lexicon import Lexicon
from recalld_index.names import first_names
from recalld_index.records import is_embedded, key_of, payload_of
from recalld_index.store import Changes, Payload, Point, Store

T = TypeVar("T")

# Small, so that a search waits little behind a write, and a call that runs out of time keeps its progress.
_BATCH = 8


@dataclass(frozen=True, slots=True)
class Writer:
    store: Store
    embedder: Embedder
    lexicon: Lexicon

    async def put(self, request: PutRecordsRequest) -> None:
        for ids in _batches(request.removed_ids, 8 * _BATCH):
            await self.store.apply(Changes(removed=[key_of(record_id) for record_id in ids]))

        records = list({record.id: record for record in request.records}.values())
        bulk = request.background or (len(records) > 1 and sum(len(r.text) for r in records) > QUICK_CHARACTERS)
        for batch in _batches(records, _BATCH):
            await self._put_batch(batch, embed=not request.keywords_only, bulk=bulk)

    async def _put_batch(self, records: Sequence[IndexRecord], *, embed: bool, bulk: bool) -> None:
        keys = [key_of(record.id) for record in records]
        stored = await self.store.payloads(keys)
        points: list[Point] = []
        payloads: list[tuple[int, Payload]] = []
        for key, record in zip(keys, records, strict=True):
            old, new = stored.get(key, {}), payload_of(record)
            if old.get("digest") != new["digest"] or (embed and not is_embedded(old)):
                points.append(await self._point(key, new, record.text, embed=embed, bulk=bulk))
            elif old | new != old:
                del new["digest"]  # It must stay true of the vectors, even if the text has just changed again.
                payloads.append((key, new))
        if points or payloads:
            await self.store.apply(Changes(points, payloads))

    async def _point(self, key: int, payload: Payload, text: str, *, embed: bool, bulk: bool) -> Point:
        if not embed:
            return Point(key, payload, await record_terms(text), [])
        embedding = None if bulk else self.embedder.embed(text)
        terms = await record_terms(text)
        traits = {"bag": self.lexicon.packed_bag(text), "names": first_names(text), "asks": ends_asking(text)}
        vectors = await (embedding or self.embedder.embed_in_bulk(text))
        return Point(key, payload | traits, terms, [vector.tolist() for vector in vectors])


def _batches(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))
