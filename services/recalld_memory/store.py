"""What the memory service's handlers share: changing facts, and showing them."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from datetime import UTC, datetime

from recalld.errors import RecalldError
from recalld.v1 import index_pb2
from recalld.v1 import memory_pb2 as pb
from recalld_core.caller import caller
from recalld_core.database import Database, Row, Transaction
from recalld_core.deadlines import time_left
from recalld_core.filing import FilingFeed, living_topics
from recalld_core.indexing import IndexFeed
from recalld_core.messages import from_row
from recalld_core.queries import Queries
from recalld_core.runtime import Runtime
from recalld_core.tagging import tag_names
from recalld_core.text import one_line
from recalld_memory.change import Change
from recalld_memory.subjects import contact_names, owner_of_trait

sql = Queries(__name__)

MAX_SIMILAR = 10


class Store:
    def __init__(self, runtime: Runtime, database: Database) -> None:
        self.db = database
        self.peers = runtime.peers
        self.filing = FilingFeed(runtime, database, sql.for_filing)
        self._index = IndexFeed(runtime, database, "index", _index_records, sql.all_for_index)

    @asynccontextmanager
    async def change(self) -> AsyncIterator[Change]:
        """A transaction on the profile's facts. When the block ends it is committed, indexed and filed."""
        # A profile's changes take turns, so that no order of calls can break a conflict's invariants.
        async with self.db.transaction(lock=caller().profile_id) as tx:
            change = Change(tx)
            yield change
            await change.finish()
            await self._index.add(tx, change.fact_ids)
            await self.filing.add(tx, change.filed_ids)
        if change.filed_ids:
            await self.filing.flush(change.filed_ids)
        change.indexed = await self._index.flush(change.fact_ids)

    async def show(self, rows: Sequence[Row]) -> list[pb.Fact]:
        """Facts as callers see them, with names in place of ids."""
        names = await contact_names(self.db, {row["subject_id"] for row in rows} - {""})
        tags, topics = await tag_names(self.peers, rows), await living_topics(self.peers, rows)
        return [
            from_row(
                pb.Fact,
                row,
                subject=names.get(row["subject_id"]),
                tags=its_tags,
                topic_ids=its_topics,
                group=row["conflict_id"],
                expired=has_expired(row),
            )
            for row, its_tags, its_topics in zip(rows, tags, topics, strict=True)
        ]

    async def show_one(self, row: Row) -> pb.Fact:
        return (await self.show([row]))[0]

    def look_for_similar(self, text: str) -> "asyncio.Task[list[pb.SimilarFact]]":
        """Start the search now: embedding takes longer than the write, and the write's push reuses it."""
        return asyncio.create_task(self._find_similar(text))

    async def _find_similar(self, text: str) -> list[pb.SimilarFact]:
        # The fact with this text may be among them.
        request = index_pb2.FindSimilarRequest(text=text, type=index_pb2.RECORD_TYPE_FACT, limit=MAX_SIMILAR + 1)
        try:
            matches = (await self.peers.index.FindSimilar(request, timeout=time_left() / 2)).matches
            scores = {match.id: match.score for match in matches}
            facts = {row["id"]: row for row in await self.db.all(sql.summaries, ids=list(scores))} if scores else {}
        except RecalldError:
            # The write goes on without the index, and says so in `indexed`.
            return []
        return [
            from_row(pb.SimilarFact, fact, summary=one_line(fact["content"]), similarity=score)
            for fact_id, score in scores.items()
            if (fact := facts.get(fact_id))
        ]


def others_than(fact_id: str, similar: Sequence[pb.SimilarFact]) -> list[pb.SimilarFact]:
    return [other for other in similar if other.id != fact_id][:MAX_SIMILAR]


def has_expired(fact: Row) -> bool:
    return fact["expires_at"] is not None and bool(fact["expires_at"] <= datetime.now(UTC))


async def _index_records(tx: Transaction, ids: Sequence[str]) -> list[index_pb2.IndexRecord]:
    return [
        from_row(
            index_pb2.IndexRecord,
            row,
            type=index_pb2.RECORD_TYPE_FACT if row["state"] == "active" else index_pb2.RECORD_TYPE_DISPUTED_FACT,
            text=row["content"],
            labels=[f"kind:{row['kind']}", *row["tag_ids"], *row["topic_ids"], *filter(None, [owner_of_trait(row)])],
            position=row["seq"],
        )
        for row in await tx.all(sql.for_index, ids=ids)
    ]
