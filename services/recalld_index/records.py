"""A record as the store keeps it, and the filters that select it. Its text is never kept."""

import hashlib
import time

from recalld.v1.index_pb2 import IndexRecord, Match, RecordFilter
from recalld_core.caller import caller
from recalld_index.store import Between, Card, Condition, OneOf, Payload, Selection

_NEVER = 1 << 62


def key_of(record_id: str) -> int:
    return int.from_bytes(_hash(caller().account_id, record_id)) >> 1


def owner(profile_id: str) -> str:
    return f"{caller().account_id}/{profile_id}"


def payload_of(record: IndexRecord) -> Payload:
    return {
        "id": record.id,
        "type": str(record.type),
        "owner": owner(record.profile_id),
        "labels": list(record.labels),
        "position": record.position,
        "created_at": record.created_at.ToMicroseconds(),
        "expires_at": record.expires_at.ToMicroseconds() if record.HasField("expires_at") else _NEVER,
        "digest": _hash(record.id, record.text).hex(),
    }


def is_embedded(payload: Payload) -> bool:
    return "bag" in payload


def match_of(card: Card, score: float) -> Match:
    return Match(id=card.id, type=card.type, score=score)  # type: ignore[arg-type]


def visible(wanted: RecordFilter) -> Selection:
    """The unexpired records that the caller may see and that pass the filter."""
    must: list[Condition] = [OneOf("owner", sorted({owner(caller().profile_id), owner("")}))]
    must += [OneOf("labels", [label]) for label in wanted.labels]
    if wanted.types:
        must.append(OneOf("type", [str(record_type) for record_type in wanted.types]))
    if wanted.any_labels:
        must.append(OneOf("labels", list(wanted.any_labels)))
    if wanted.HasField("since"):
        must.append(Between("created_at", low=wanted.since.ToMicroseconds()))
    if wanted.HasField("until"):
        must.append(Between("created_at", high=wanted.until.ToMicroseconds()))
    return Selection(tuple(must), (Between("expires_at", high=time.time_ns() // 1000),))


def _hash(scope: str, text: str) -> bytes:
    return hashlib.blake2b(f"{scope}\0{text}".encode(), digest_size=8).digest()
