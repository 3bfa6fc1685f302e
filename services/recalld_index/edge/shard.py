"""The store's calls in Qdrant Edge's terms.

`optimize()` is never called: it would stop all searches for seconds. Vectors are stored in eight bits from
the start and scanned exactly, which needs no upkeep and loses no result under a filter.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import qdrant_edge as edge

from recalld_index.store import (
    KEYWORD_FIELDS,
    NUMBER_FIELDS,
    Among,
    Between,
    ByMeaning,
    Changes,
    Condition,
    Lookup,
    OneOf,
    Payload,
    Point,
    Selection,
    Terms,
)

# A Hit's fields. Tuples cross to the parent several times faster than objects.
HitFields = tuple[int, float, Payload, Terms]

_MEANING = "meaning"
_TERMS = "terms"
_UPDATE = edge.UpdateOperation


class Shard:
    def __init__(self, engine: edge.EdgeShard) -> None:
        self._engine = engine
        self.unflushed = 0

    @classmethod
    def create(cls, path: Path, dimensions: int) -> "Shard":
        meaning = edge.EdgeVectorParams(
            dimensions,
            edge.Distance.Dot,
            datatype=edge.VectorStorageDatatype.Turbo8,
            multivector_config=edge.MultiVectorConfig(edge.MultiVectorComparator.MaxSim),
        )
        terms = edge.EdgeSparseVectorParams(modifier=edge.Modifier.Idf)
        config = edge.EdgeConfig({_MEANING: meaning}, {_TERMS: terms}, max_search_threads=1)
        engine = edge.EdgeShard.create(str(path), config)
        for name in KEYWORD_FIELDS:
            engine.update(_UPDATE.create_field_index(name, edge.PayloadSchemaType.Keyword))
        for name in NUMBER_FIELDS:
            engine.update(_UPDATE.create_field_index(name, edge.PayloadSchemaType.Integer))
        engine.flush()
        return cls(engine)

    @classmethod
    def load(cls, path: Path) -> "Shard":
        return cls(edge.EdgeShard.load(str(path)))

    def flush(self) -> None:
        self._engine.flush()
        self.unflushed = 0

    def close(self) -> None:
        self.flush()
        self._engine.close()

    def payloads(self, keys: Sequence[int]) -> list[tuple[Any, Payload | None]]:
        return [(record.id, record.payload) for record in self._engine.retrieve(list(keys), True, False)]

    def apply(self, changes: Changes) -> None:
        self.unflushed += len(changes.points) + len(changes.payloads) + len(changes.removed)
        if embedded := [point for point in changes.points if point.vectors]:
            self._engine.update(_UPDATE.upsert_points([_point(point) for point in embedded]))
        if bare := [point for point in changes.points if not point.vectors]:
            changed = Selection((), (OneOf("digest", [point.payload["digest"] for point in bare]),))
            self._engine.update(_UPDATE.upsert_points([_point(point) for point in bare], _filter(changed)))
        for key, payload in changes.payloads:
            # By filter, since naming a point that has gone is an error.
            self._engine.update(_UPDATE.set_payload_by_filter(_filter(Selection((Among([key]),))), payload))
        if changes.removed:
            self._engine.update(_UPDATE.delete_points(list(changes.removed)))

    def search(self, lookups: Sequence[Lookup]) -> list[list[HitFields]]:
        return [[_hit(point) for point in self._engine.query(_request(lookup))] for lookup in lookups]


def _point(point: Point) -> edge.Point:
    vectors: dict[str, Any] = {_TERMS: _sparse(point.terms)}
    if point.vectors:
        vectors[_MEANING] = point.vectors
    return edge.Point(point.key, vectors, point.payload)


def _sparse(terms: Terms) -> edge.SparseVector:
    return edge.SparseVector(list(terms), list(terms.values()))


def _request(lookup: Lookup) -> edge.QueryRequest:
    if isinstance(lookup.query, ByMeaning):
        query, params = edge.Query.Nearest([lookup.query.vector], using=_MEANING), None
    else:
        query = edge.Query.Nearest(_sparse(lookup.query.terms), using=_TERMS)
        corpus = _filter(Selection((OneOf("owner", [lookup.query.owner]),)))
        params = edge.SearchParams(idf=edge.IdfParams(corpus))
    return edge.QueryRequest(
        lookup.limit,
        query=query,
        filter=_filter(lookup.selection),
        params=params,
        with_payload=True,
        with_vector=[_TERMS] if lookup.with_terms else False,
    )


def _hit(point: Any) -> HitFields:
    sparse = point.vector[_TERMS] if point.vector else None
    return point.id, point.score, point.payload, dict(zip(sparse.indices, sparse.values, strict=True)) if sparse else {}


def _filter(selection: Selection) -> edge.Filter:
    return edge.Filter(must=list(map(_condition, selection.must)), must_not=list(map(_condition, selection.must_not)))


def _condition(condition: Condition) -> Any:
    match condition:
        case Among(keys):
            return edge.HasIdCondition(set(keys))
        case Between(name, low, high):
            return edge.FieldCondition(name, range=edge.RangeFloat(gte=low, lte=high))
        case OneOf(name, [value]):
            return edge.FieldCondition(name, match=edge.MatchValue(value))
        case OneOf(name, values):
            return edge.FieldCondition(name, match=edge.MatchAny(list(values)))  # type: ignore[arg-type]
