"""The store of a team's server: one collection on a Qdrant server, shared by any number of replicas."""

import asyncio
import logging
import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any

from qdrant_client import AsyncQdrantClient, models

from recalld.errors import RecalldError, unavailable
from recalld_core.settings import Settings
from recalld_index.store import (
    KEYWORD_FIELDS,
    NUMBER_FIELDS,
    Among,
    Between,
    ByMeaning,
    Card,
    Changes,
    Condition,
    Hit,
    Layout,
    Lookup,
    OneOf,
    Payload,
    Point,
    Selection,
    Terms,
)

logger = logging.getLogger(__name__)

_INDEXES: dict[str, models.PayloadFieldSchema] = {
    # These add links to the graph. None is `is_tenant`, with which a large profile's search can miss every result.
    **dict.fromkeys(KEYWORD_FIELDS, models.PayloadSchemaType.KEYWORD),
    "digest": models.KeywordIndexParams(type=models.KeywordIndexType.KEYWORD, enable_hnsw=False),
    **dict.fromkeys(
        NUMBER_FIELDS,
        models.IntegerIndexParams(type=models.IntegerIndexType.INTEGER, lookup=True, range=True, enable_hnsw=False),
    ),
}
_GRAPH_SEARCH = models.SearchParams(
    hnsw_ef=256,
    acorn=models.AcornSearchParams(enable=True),
    quantization=models.QuantizationSearchParams(rescore=True, oversampling=2),
)


def connect(settings: Settings) -> AsyncQdrantClient:
    key = settings.qdrant_api_key.get_secret_value() or None
    return AsyncQdrantClient(settings.qdrant_url, api_key=key, timeout=30, check_compatibility=False)


class RemoteStore:
    def __init__(self, client: AsyncQdrantClient, settings: Settings, layout: Layout) -> None:
        self._client = client
        self._settings = settings
        self._collection = settings.qdrant_collection
        self._layout = layout
        # With the scheme in these names, Qdrant refuses a replica that still runs another model.
        self._meaning = f"meaning-{layout.scheme}"
        self._terms = f"terms-{layout.scheme}"
        self._opened = False
        # Two calls that both found another scheme would each drop the collection, the second with new points in it.
        self._opening = asyncio.Lock()

    async def generation(self) -> str:
        async with self._reaching():
            return await self._open()

    async def reset(self) -> str:
        async with self._reaching():
            # A replica that is on its way out must not take the collection from a newer model.
            await self._open()
            await self._client.delete_collection(self._collection)
            return await self._open()

    async def payloads(self, keys: Sequence[int]) -> dict[int, Payload]:
        async with self._reaching():
            return {int(str(r.id)): r.payload or {} for r in await self._client.retrieve(self._collection, keys)}

    async def sample(self, selection: Selection, size: int) -> list[Card]:
        async with self._reaching():
            records, _ = await self._client.scroll(self._collection, _filter(selection), size)
        return list(map(_card, records))

    async def apply(self, changes: Changes) -> None:
        operations: list[models.UpdateOperation] = []
        if embedded := [self._point(point) for point in changes.points if point.vectors]:
            operations.append(models.UpsertOperation(upsert=models.PointsList(points=embedded)))
        if bare := [point for point in changes.points if not point.vectors]:
            changed = _filter(Selection((), (OneOf("digest", [point.payload["digest"] for point in bare]),)))
            points = models.PointsList(points=[self._point(point) for point in bare], update_filter=changed)
            operations.append(models.UpsertOperation(upsert=points))
        for key, payload in changes.payloads:
            update = models.SetPayload(payload=payload, filter=_filter(Selection((Among([key]),))))
            operations.append(models.SetPayloadOperation(set_payload=update))
        if changes.removed:
            operations.append(models.DeleteOperation(delete=models.PointIdsList(points=list(changes.removed))))
        async with self._reaching():
            await self._client.batch_update_points(
                self._collection, operations, wait=True, ordering=models.WriteOrdering.MEDIUM
            )

    async def search(self, lookups: Sequence[Lookup]) -> list[list[Hit]]:
        async with self._reaching():
            answers = await self._client.query_batch_points(self._collection, list(map(self._request, lookups)))
        return [[(_card(point), point.score) for point in answer.points] for answer in answers]

    async def close(self) -> None:
        await self._client.close()

    @asynccontextmanager
    async def _reaching(self) -> AsyncIterator[None]:
        try:
            if not self._opened:
                await self._open()
            yield
        except RecalldError:
            raise
        except Exception as error:
            logger.warning("Qdrant failed: %s", error)
            raise unavailable("Qdrant") from None

    async def _open(self) -> str:
        """Make the collection if it is missing, and return its generation."""
        async with self._opening:
            return await self._match_scheme()

    async def _match_scheme(self) -> str:
        if not await self._client.collection_exists(self._collection):
            await self._create()
        info = await self._client.get_collection(self._collection)
        metadata = info.config.metadata or {}
        if "recalld_scheme" not in metadata:
            raise ValueError(f"the collection {self._collection} is not recalld's. Set RECALLD_QDRANT_COLLECTION.")
        if metadata["recalld_scheme"] != self._layout.scheme:
            # The replica that started last decides, so the old ones of a rolling update do not take it back.
            if self._opened:
                raise ValueError("a newer replica has rebuilt the collection for another model")
            await self._client.delete_collection(self._collection)
            return await self._match_scheme()
        for name in _INDEXES.keys() - info.payload_schema.keys():
            await self._client.create_payload_index(self._collection, name, _INDEXES[name])
        self._opened = True
        return str(metadata["generation"])

    async def _create(self) -> None:
        meaning = models.VectorParams(
            size=self._layout.dimensions,
            distance=models.Distance.DOT,
            multivector_config=models.MultiVectorConfig(comparator=models.MultiVectorComparator.MAX_SIM),
        )
        try:
            await self._client.create_collection(
                self._collection,
                vectors_config={self._meaning: meaning},
                sparse_vectors_config={self._terms: models.SparseVectorParams(modifier=models.Modifier.IDF)},
                shard_number=self._settings.qdrant_shards,
                replication_factor=self._settings.qdrant_replicas,
                write_consistency_factor=self._settings.qdrant_replicas // 2 + 1,
                hnsw_config=models.HnswConfigDiff(m=16, payload_m=16, ef_construct=128),
                quantization_config=models.ScalarQuantization(
                    scalar=models.ScalarQuantizationConfig(type=models.ScalarType.INT8)
                ),
                metadata={"recalld_scheme": self._layout.scheme, "generation": secrets.token_hex(8)},
            )
        except Exception:
            # Another replica may have been first.
            if not await self._client.collection_exists(self._collection):
                raise

    def _point(self, point: Point) -> models.PointStruct:
        vectors: dict[str, Any] = {self._terms: _sparse(point.terms)}
        if point.vectors:
            vectors[self._meaning] = point.vectors
        return models.PointStruct(id=point.key, vector=vectors, payload=point.payload)

    def _request(self, lookup: Lookup) -> models.QueryRequest:
        query: Any
        if isinstance(lookup.query, ByMeaning):
            query, using, params = [lookup.query.vector], self._meaning, _GRAPH_SEARCH
        else:
            corpus = _filter(Selection((OneOf("owner", [lookup.query.owner]),)))
            query, using = _sparse(lookup.query.terms), self._terms
            params = models.SearchParams(idf=models.IdfCorpusParams(corpus=corpus))
        return models.QueryRequest(
            query=query,
            using=using,
            params=params,
            filter=_filter(lookup.selection),
            limit=lookup.limit,
            with_payload=True,
        )


def _card(point: models.Record | models.ScoredPoint) -> Card:
    return Card.of(int(str(point.id)), point.payload or {})


def _sparse(terms: Terms) -> models.SparseVector:
    return models.SparseVector(indices=list(terms), values=list(terms.values()))


def _filter(selection: Selection) -> models.Filter:
    return models.Filter(must=list(map(_condition, selection.must)), must_not=list(map(_condition, selection.must_not)))


def _condition(condition: Condition) -> models.Condition:
    match condition:
        case Among(keys):
            return models.HasIdCondition(has_id=list(keys))
        case Between(name, low, high):
            return models.FieldCondition(key=name, range=models.Range(gte=low, lte=high))
        case OneOf(name, values):
            return models.FieldCondition(key=name, match=models.MatchAny(any=list(values)))  # type: ignore[arg-type]
