"""What the handlers of topics and actions share: storing them, and showing them."""

from collections.abc import Sequence
from typing import Any

from recalld.errors import too_large
from recalld.v1 import index_pb2
from recalld.v1.actions_pb2 import Action
from recalld.v1.topics_pb2 import Topic
from recalld_core.database import Database, Row, Transaction
from recalld_core.ids import new_id
from recalld_core.indexing import IndexFeed
from recalld_core.limits import STALE_AFTER_CHANGES
from recalld_core.messages import from_row
from recalld_core.queries import Queries
from recalld_core.redaction import redact_all
from recalld_core.runtime import Runtime
from recalld_core.tagging import tag_names
from recalld_core.wire import dumps
from recalld_topics.filing import count_change, topics_named

sql = Queries(__name__)

# Leaves room in a result for a record's tags and topics.
_MAX_SHOWN_CHARACTERS = 26_000
_TEXTS = ("title", "summary", "why", "details")


class Store:
    def __init__(self, runtime: Runtime, database: Database) -> None:
        self.db = database
        self.peers = runtime.peers
        self.index = IndexFeed(runtime, database, "index", _index_records, sql.all_for_index)

    async def add_action(self, tx: Transaction, **columns: Any) -> Row:
        """Store an action, file it and queue it for the index."""
        action = await tx.one(sql.add_action, id=new_id("action"), **columns)
        await count_change(tx, action["id"], action["version"], action["topic_ids"])
        await self.index.add(tx, [action["id"]])
        return action

    async def show_topics(self, rows: Sequence[Row]) -> list[Topic]:
        return [
            from_row(Topic, row, tags=tags, stale=row["filed_since_summary"] >= STALE_AFTER_CHANGES)
            for row, tags in zip(rows, await tag_names(self.peers, rows), strict=True)
        ]

    async def show_topic(self, row: Row) -> Topic:
        return (await self.show_topics([row]))[0]

    async def show_actions(self, rows: Sequence[Row]) -> list[Action]:
        living = await topics_named(self.db, {topic_id for row in rows for topic_id in row["topic_ids"]})
        counts = await self.db.column(sql.event_counts, ids=[row["id"] for row in rows])
        return [
            from_row(Action, row, tags=tags, topic_ids=filter(living.__contains__, row["topic_ids"]), event_count=count)
            for row, tags, count in zip(rows, await tag_names(self.peers, rows), counts, strict=True)
        ]

    async def show_action(self, row: Row) -> Action:
        return (await self.show_actions([row]))[0]


def mask_texts(columns: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """A topic's or action's columns with secrets masked, and their kinds. The record must fit in one result."""
    names = [name for name in _TEXTS if name in columns]
    texts, redacted = redact_all(columns[name] for name in names)
    masked = columns | dict(zip(names, texts, strict=True))
    check_texts_fit(masked)
    return masked, redacted


def check_texts_fit(columns: dict[str, Any]) -> None:
    names = [name for name in _TEXTS if name in columns]
    if len(dumps([columns[name] for name in names])) > _MAX_SHOWN_CHARACTERS:
        longest = max(names, key=lambda name: len(columns[name]))
        raise too_large(longest, _MAX_SHOWN_CHARACTERS, "characters of JSON for the record's texts together")


async def _index_records(tx: Transaction, ids: Sequence[str]) -> list[index_pb2.IndexRecord]:
    return [from_row(index_pb2.IndexRecord, row) for row in await tx.all(sql.for_index, ids=ids)]
