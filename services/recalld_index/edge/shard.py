"""The store's calls in Qdrant Edge's terms.

Vectors are stored in eight bits from the start and scanned exactly, which needs no graph and loses no result under
a filter. `optimize()` is never called: see compaction.py.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import qdrant_edge as edge

from recalld_index.store import (
    KEYWORD_FIELDS,
    NUMBER_FIELDS,
    Among,
    Between,
    ByMeaning,
    Card,
    Changes,
    Condition,
    Lookup,
    OneOf,
    Payload,
    Point,
    Selection,
    Terms,
)

# A Card as a plain tuple, which passes to the parent in a fraction of the time.
CardFields = tuple[object, ...]

_MEANING = "meaning"
_TERMS = "terms"
_UPDATE = edge.UpdateOperation
_LARGE_SHARD = 1500
_MOST = 0.4
_CARDS_KEPT = 10_000


class Shard:
    def __init__(self, engine: edge.EdgeShard) -> None:
        self._engine = engine
        # Reading a payload costs as much as scoring a hundred points.
        self._cards: dict[int, CardFields] = {}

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
            # Times are asked for by range alone, and a lookup table of them takes 500 bytes a point.
            numbers = edge.IntegerIndexParams(lookup=name == "position", range=True)
            engine.update(_UPDATE.create_field_index(name, numbers))
        engine.flush()
        return cls(engine)

    @classmethod
    def load(cls, path: Path) -> "Shard":
        return cls(edge.EdgeShard.load(str(path)))

    def flush(self) -> None:
        self._engine.flush()

    def close(self) -> None:
        self.flush()
        self._engine.close()

    def payloads(self, keys: Sequence[int]) -> list[tuple[int, Payload]]:
        records: list[Any] = self._engine.retrieve(list(keys), True, False)
        return [(record.id, record.payload) for record in records]

    def size(self) -> int:
        return self._engine.info().points_count

    def keys_from(self, first: int, limit: int) -> tuple[list[int], int | None]:
        """Keys in order, and the one that follows them."""
        page: Any = self._engine.scroll(edge.ScrollRequest(first, limit, with_payload=False))
        return [record.id for record in page[0]], page[1]

    def points(self, keys: Iterable[int]) -> list[Point]:
        """Their vectors are already rounded, so storing them again changes nothing."""
        records: list[Any] = self._engine.retrieve(list(keys), True, True)
        return [_point_of(record.id, record.payload, record.vector) for record in records]

    def sample(self, selection: Selection, size: int) -> list[CardFields]:
        request = edge.ScrollRequest(limit=size, filter=_filter(selection), with_payload=False)
        records: list[Any] = self._engine.scroll(request)[0]
        return self._cards_of([record.id for record in records])

    def apply(self, changes: Changes) -> None:
        for key in changes.touched():
            self._cards.pop(key, None)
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

    def search(self, lookups: Sequence[Lookup]) -> list[list[tuple[CardFields, float]]]:
        found = [self._scan_first(lookup) or self._query(lookup) for lookup in lookups]
        return [list(zip(self._cards_of(list(scores)), scores.values(), strict=True)) for scores in found]

    def _cards_of(self, keys: list[int]) -> list[CardFields]:
        if len(self._cards) > _CARDS_KEPT:
            self._cards = dict(list(self._cards.items())[_CARDS_KEPT // 10 :])
        if missing := [key for key in keys if key not in self._cards]:
            self._cards.update((key, tuple(Card.of(key, payload))) for key, payload in self.payloads(missing))
        return [self._cards[key] for key in keys]

    def _scan_first(self, lookup: Lookup) -> dict[int, float] | None:
        """The same hits as `_query`, sooner, where a filter lets most of a large shard through.

        Testing a point against a filter costs twice as much as scoring it. If enough of the nearest points of all
        pass the filter, they are the nearest that pass it.
        """
        if not isinstance(lookup.query, ByMeaning) or (total := self.size()) < _LARGE_SHARD:
            return None
        passing = self._engine.count(edge.CountRequest(False, _filter(Selection(lookup.selection.must))))
        if passing < total * _MOST:
            return None
        everything = Lookup(lookup.query, Selection(()), 2 * lookup.limit * total // passing)
        nearest = Among(list(self._query(everything)))
        hits = self._query(replace(lookup, selection=lookup.selection.where(nearest)))
        return hits if len(hits) == lookup.limit else None

    def _query(self, lookup: Lookup) -> dict[int, float]:
        points: list[Any] = self._engine.query(_request(lookup))
        return {point.id: point.score for point in points}


def _point(point: Point) -> edge.Point:
    vectors: dict[str, Any] = {_TERMS: _sparse(point.terms)}
    if point.vectors:
        vectors[_MEANING] = point.vectors
    return edge.Point(point.key, vectors, point.payload)


def _point_of(key: int, payload: Payload, vectors: dict[str, Any]) -> Point:
    terms = dict(zip(vectors[_TERMS].indices, vectors[_TERMS].values, strict=True))
    return Point(key, payload, terms, vectors.get(_MEANING, []))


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
        with_payload=False,
    )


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
