"""What the rules service's handlers share: a transaction on the rules, and the index."""

from collections.abc import AsyncIterator, Awaitable, Sequence
from contextlib import asynccontextmanager

from recalld.errors import RecalldError
from recalld.v1 import index_pb2
from recalld.v1 import rules_pb2 as pb
from recalld_core.database import Database, Transaction
from recalld_core.deadlines import deadline, time_left
from recalld_core.indexing import IndexFeed
from recalld_core.messages import from_row
from recalld_core.queries import Queries
from recalld_core.runtime import Runtime
from recalld_rules.change import Change

sql = Queries(__name__)

# Rules bind without the index, so it gets only this share of a call's time.
_INDEX_SHARE = 0.15
_CANDIDATES = 10


class Store:
    def __init__(self, runtime: Runtime, database: Database) -> None:
        self.db = database
        self._index = runtime.peers.index
        self._feed = IndexFeed(runtime, database, "index", _index_records, sql.all_for_index)

    @asynccontextmanager
    async def change(self, approval: pb.Approval | None = None) -> AsyncIterator[Change]:
        """A transaction on the account's rules. When the block ends it is committed and indexed."""
        async with self.db.transaction() as tx:
            # Global rules meet those of every profile, so all of an account's changes take turns.
            await tx.lock("rules")
            change = Change(tx, approval or pb.Approval())
            yield change
            await self._feed.add(tx, change.ids)
        # A flush uses half of the time that it is given.
        async with deadline(time_left() * _INDEX_SHARE * 2, "The index"):
            change.indexed = await self._feed.flush(change.ids)

    async def similar_to(self, text: str) -> dict[str, float]:
        """The ids of active rules that say nearly the same, most alike first, with their similarity."""
        request = index_pb2.FindSimilarRequest(text=text, type=index_pb2.RECORD_TYPE_RULE, limit=_CANDIDATES)
        return await _scores(self._index.FindSimilar(request, timeout=time_left() * _INDEX_SHARE))

    async def proposals_for(self, prompt: str) -> dict[str, float]:
        """The ids of proposed rules that bear on a prompt, best first, with their scores."""
        proposed = index_pb2.RecordFilter(types=[index_pb2.RECORD_TYPE_PROPOSED_RULE])
        request = index_pb2.SearchRecordsRequest(query=prompt, filter=proposed, limit=_CANDIDATES, relevant_only=True)
        return await _scores(self._index.SearchRecords(request))


async def _scores(
    search: Awaitable[index_pb2.FindSimilarResponse | index_pb2.SearchRecordsResponse],
) -> dict[str, float]:
    try:
        return {match.id: match.score for match in (await search).matches}
    except RecalldError:
        return {}


async def _index_records(tx: Transaction, ids: Sequence[str]) -> list[index_pb2.IndexRecord]:
    types = {"active": index_pb2.RECORD_TYPE_RULE, "proposed": index_pb2.RECORD_TYPE_PROPOSED_RULE}
    return [
        from_row(index_pb2.IndexRecord, row, type=types[row["status"]], position=row["seq"])
        for row in await tx.all(sql.for_index, ids=ids)
    ]
