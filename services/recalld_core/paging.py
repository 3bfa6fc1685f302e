"""Cursors, and pages that stay under the limit on a result's size."""

import base64
import zlib
from collections.abc import Iterable, Sequence
from itertools import accumulate, groupby, takewhile
from typing import Any, Generic, TypeVar

import orjson
from google.protobuf.message import Message

from recalld.errors import invalid
from recalld_core.caller import caller
from recalld_core.limits import MAX_RESULT_CHARACTERS
from recalld_core.text import one_line
from recalld_core.wire import LONGEST_ESCAPE, dumps, to_json

M = TypeVar("M", bound=Message)
Position = TypeVar("Position", int, str)

# The first position of a list that runs from the newest to the oldest.
NEWEST = 2**63 - 1
MAX_LIMIT = 500
# The rest is for the cursor, the keys around the items, and notes that the gateway adds.
_ROOM = MAX_RESULT_CHARACTERS - 4000
# No record grows more than this from protobuf to JSON, so a short page need not be measured.
_MOST_GROWTH = 10
# A write has no cursor, so it leaves room for notes alone.
_WRITE_ROOM = MAX_RESULT_CHARACTERS - 1000
_SHORT_TITLE = 16


class Page(Generic[Position]):
    """One page of a request that has a `cursor`, and perhaps a `limit`.

    Fetch `size` rows that come after the position `after`, then call `fill`. A `version` ties the
    cursor to one state of what is read, for pages that would not fit together after a change.
    """

    def __init__(self, request: Any, *, start: Position, default_limit: int = 50, version: object = "") -> None:
        self.limit: int = min(getattr(request, "limit", 0) or default_limit, MAX_LIMIT)
        # One more than the limit shows whether more remain.
        self.size = self.limit + 1
        self._request = request
        self._version = version
        self.after: Position = self._decode(request.cursor, start) if request.cursor else start

    def fill(
        self, items: Sequence[M], positions: Sequence[Position], *, beside: Message | None = None, spare: str = ""
    ) -> tuple[Sequence[M], str]:
        """Take the items that fit, with what stands `beside` them, and give the cursor for the rest.

        `spare` names a long field of `beside`. If it leaves no room for an item, only the first page has it.
        """
        count = count_fitting(items[: self.limit], _room_beside(beside))
        if items and not count and beside and spare:
            if not self._request.cursor:
                return [], self.cursor_after(self.after)
            beside.ClearField(spare)
        # A page with no item would never end the list.
        count = count or 1
        return items[:count], self.cursor_after(positions[count - 1]) if count < len(items) else ""

    def count_in_wholes(self, wholes: Iterable[object]) -> None:
        """For items that are parts of what the request's limit counts. `wholes` says which each belongs to."""
        sizes = [len(list(parts)) for _, parts in groupby(wholes)]
        self.limit = min(sum(sizes[: self.limit]), MAX_LIMIT)

    def cut(self: "Page[int]", text: str, *, offset: int = 0, beside: Message | None = None) -> tuple[str, str]:
        """Take the next piece of a long text, and give the cursor for the rest.

        `text` may be just a part, which starts at `offset` and goes on for longer than a result.
        """
        room = max(_room_beside(beside), 1000)
        start = self.after - offset
        piece = start_fitting(text[start : start + room], room)
        return piece, self.cursor_after(self.after + len(piece)) if start + len(piece) < len(text) else ""

    def cursor_after(self, position: Position) -> str:
        return base64.urlsafe_b64encode(orjson.dumps([self._fingerprint(position), position])).decode().rstrip("=")

    def _decode(self, cursor: str, start: Position) -> Position:
        try:
            fingerprint, position = orjson.loads(base64.urlsafe_b64decode(f"{cursor}=="))
        except (ValueError, TypeError):
            fingerprint = position = None
        if not isinstance(position, type(start)) or fingerprint != self._fingerprint(position):
            problem = "is not from this same call, or what it reads has changed. Call again without it."
            raise invalid("cursor", problem)
        return position

    def _fingerprint(self, position: object) -> int:
        filters = [
            (field.name, str(value))
            for field, value in self._request.ListFields()
            if field.name not in ("cursor", "limit", "delivery_token", "place")
        ]
        call = (self._request.DESCRIPTOR.name, filters, caller().profile_id, self._version, position)
        return zlib.crc32(repr(call).encode())


def _room_beside(other: Message | None) -> int:
    return _ROOM - (len(to_json(other)) if other else 0)


def count_fitting(items: Sequence[Message], room: int) -> int:
    """How many of the first items fit in `room` characters of JSON."""
    if sum(item.ByteSize() for item in items) * _MOST_GROWTH <= room:
        return len(items)
    sizes = accumulate(len(to_json(item)) + 1 for item in items)
    return len(list(takewhile(lambda size: size <= room, sizes)))


def with_fitting_hints(result: M) -> M:
    """A write's result. If it is too long, its topics' titles are cut, and then its last hints are left out."""
    if count_fitting([result], _WRITE_ROOM):
        return result
    topics, similar = (getattr(result, name, []) for name in ("topic_summaries", "similar"))
    for topic in topics:
        topic.title = one_line(topic.title, _SHORT_TITLE)
    for hints in (topics, similar):
        while hints and not count_fitting([result], _WRITE_ROOM):
            hints.pop()
    return result


def start_fitting(text: str, room: int) -> str:
    """A text, or a start of it, that fits in `room` characters of JSON."""
    while len(text) * LONGEST_ESCAPE > room - len('""') and (length := len(dumps(text))) > room:
        text = text[: len(text) * room // length - 1]
    return text
