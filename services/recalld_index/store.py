"""What the index asks of Qdrant, embedded or remote. The Edge process imports this, so it stays light.

The classes have no slots, which would make them several times slower to pass to that process.
"""

from binascii import a2b_base64
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

Payload = dict[str, Any]
# Weights by the hash of a term.
Terms = dict[int, float]

KEYWORD_FIELDS = ("owner", "type", "labels")
NUMBER_FIELDS = ("position", "created_at", "expires_at")


@dataclass(frozen=True)
class Point:
    """One record. It has a vector for each of its passages, or none until it is embedded."""

    key: int
    payload: Payload
    terms: Terms
    vectors: list[list[float]]


@dataclass(frozen=True)
class OneOf:
    field: str
    values: Sequence[str] | Sequence[int]


@dataclass(frozen=True)
class Between:
    """Includes both ends."""

    field: str
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Among:
    keys: Sequence[int]


Condition = OneOf | Between | Among


@dataclass(frozen=True)
class Selection:
    must: tuple[Condition, ...]
    must_not: tuple[Condition, ...] = ()

    def where(self, condition: Condition) -> "Selection":
        return Selection((condition, *self.must), self.must_not)


@dataclass(frozen=True)
class ByMeaning:
    """Scores a record by the cosine of its best passage."""

    vector: list[float]


@dataclass(frozen=True)
class ByTerms:
    """Scores a record by BM25, with each term's rarity among the records of `owner`."""

    terms: Terms
    owner: str


@dataclass(frozen=True)
class Lookup:
    query: ByMeaning | ByTerms
    selection: Selection
    limit: int


class Card(NamedTuple):
    """What ranking knows of a record. Cards sort in writing order."""

    series: str
    position: int
    key: int
    id: str
    type: int
    bag: bytes
    names: tuple[int, ...]
    asks: bool

    @classmethod
    def of(cls, key: int, payload: Payload) -> "Card":
        return cls(
            series=f"{payload['owner']}/{payload['type']}",
            position=payload["position"],
            key=key,
            id=payload["id"],
            type=int(payload["type"]),
            # The rest comes with the vectors.
            bag=a2b_base64(payload.get("bag", "")),
            names=tuple(payload.get("names", ())),
            asks=payload.get("asks", False),
        )


# A record, and its score.
Hit = tuple[Card, float]


@dataclass(frozen=True)
class Changes:
    """A point without vectors never replaces one with the same digest, which may have been embedded meanwhile."""

    points: Sequence[Point] = ()
    # Fields to set on points that exist.
    payloads: Sequence[tuple[int, Payload]] = ()
    removed: Sequence[int] = ()

    def touched(self) -> list[int]:
        return [*(point.key for point in self.points), *dict(self.payloads), *self.removed]


@dataclass(frozen=True)
class Layout:
    """What stored points were made with. A store that holds another scheme starts over."""

    scheme: str
    dimensions: int


class Store(Protocol):
    """Every method raises RecalldError, as UNAVAILABLE, when the engine fails."""

    async def generation(self) -> str:
        """A name that changes whenever the store may have lost something."""

    async def reset(self) -> str: ...

    async def payloads(self, keys: Sequence[int]) -> dict[int, Payload]: ...

    async def sample(self, selection: Selection, size: int) -> list[Card]:
        """The first records by key. Keys are hashes, so they are as good as random."""

    async def apply(self, changes: Changes) -> None: ...

    async def search(self, lookups: Sequence[Lookup]) -> list[list[Hit]]:
        """Each lookup's hits, best first."""

    async def close(self) -> None: ...
