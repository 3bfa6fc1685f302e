"""Keep the index in step with a service's rows."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from recalld.errors import RecalldError
from recalld.v1.index_pb2 import GetGenerationRequest, IndexRecord, PutRecordsRequest
from recalld_core.caller import caller
from recalld_core.database import Database, Transaction
from recalld_core.outbox import Outbox
from recalld_core.queries import Queries, Query
from recalld_core.runtime import Runtime

# Reads the records that belong in the index, among some ids. The others are removed from it.
Loader = Callable[[Transaction, Sequence[str]], Awaitable[list[IndexRecord]]]

sql = Queries(__name__)

_GENERATION_SECONDS = 2.0


class IndexFeed(Outbox):
    """An outbox that delivers to the index, and queues everything again when the index starts over.

    `every_record` selects the account_id and id of all rows, of all accounts, that belong in the index.
    """

    def __init__(
        self,
        runtime: Runtime,
        database: Database,
        task: str,
        load: Loader,
        every_record: Query,
        *,
        keywords_only: bool = False,
        batch: int = 32,
    ) -> None:
        super().__init__(database, task, self._put, batch=batch)
        self._index = runtime.peers.index
        self._load = load
        self._keywords_only = keywords_only
        self._queue_all = Query.parse(
            "INSERT INTO outbox (task, account_id, record_id, due_at)"
            f" SELECT :task, account_id, id, now() FROM ({every_record.text.strip().rstrip(';')}) AS records"
        )
        runtime.keep_running(self.work)
        runtime.keep_running(self._follow_generations)

    async def _put(self, tx: Transaction, ids: Sequence[str]) -> None:
        records = await self._load(tx, ids)
        request = PutRecordsRequest(
            records=records,
            removed_ids=set(ids) - {record.id for record in records},
            keywords_only=self._keywords_only,
            background=caller().surface == "service",
        )
        await self._index.PutRecords(request)

    async def _follow_generations(self) -> None:
        adopted = None
        while True:
            with suppress(RecalldError):
                generation = (await self._index.GetGeneration(GetGenerationRequest())).generation
                if generation != adopted:
                    await self._adopt(generation)
                    adopted = generation
            await asyncio.sleep(_GENERATION_SECONDS)

    async def _adopt(self, generation: str) -> None:
        async with self._database.transaction() as tx:
            if await tx.first(sql.adopt_generation, task=self.task, generation=generation):
                await tx.run(self._queue_all, task=self.task)
        self.wake()
