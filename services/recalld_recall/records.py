"""Ask the owners of records what they are. Ids go to their one owner, and names to all at once."""

import asyncio
from collections.abc import Iterable

from recalld.errors import ambiguous, not_found
from recalld.v1.records_pb2 import DescribeRecordsRequest, RecordSummary
from recalld_core.ids import is_id, normal_id, type_of
from recalld_core.peers import Peers

_OWNERS = {
    "fact": "memory",
    "contact": "memory",
    "rule": "rules",
    "doc": "knowledge",
    "topic": "topics",
    "action": "topics",
    "asset": "topics",
}


async def describe(peers: Peers, references: Iterable[str]) -> list[RecordSummary]:
    """The records that are in the caller's profile and in recall. A name may fit several."""
    asked: dict[str, list[str]] = {}
    for reference in dict.fromkeys(references):
        by_id = _OWNERS.get(type_of(key)) if is_id(key := normal_id(reference)) else None
        for owner in [by_id] if by_id else dict.fromkeys(_OWNERS.values()):
            asked.setdefault(owner, []).append(reference)
    responses = await asyncio.gather(
        *(getattr(peers, owner).DescribeRecords(DescribeRecordsRequest(references=own)) for owner, own in asked.items())
    )
    return [record for response in responses for record in response.records]


async def find_records(peers: Peers, references: dict[str, str]) -> list[RecordSummary]:
    """The one record that each argument names."""
    described = await describe(peers, references.values())
    found = []
    for field, reference in references.items():
        records = [record for record in described if record.reference == reference]
        if not records:
            error = not_found("record", reference, "recall or search")
            error.details["field"] = field
            raise error
        if len(records) > 1:
            raise ambiguous(field, reference, [record.id for record in records])
        found += records
    return found


def all_ids(record: RecordSummary) -> list[str]:
    """The ids that its links may be stored under."""
    return [record.id, *record.replaces]
