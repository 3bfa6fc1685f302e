"""Work for other services that is committed with the write that causes it, and retried until done."""

import asyncio
import itertools
import logging
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from recalld.errors import Code, RecalldError
from recalld_core.caller import Caller, acting_as
from recalld_core.database import Database, Row, Transaction
from recalld_core.deadlines import deadline, time_left
from recalld_core.queries import Queries

# Sends the present rows of some records of the caller's account, or word that they are gone.
# It must be safe to repeat, and must not count on the caller having a profile.
Delivery = Callable[[Transaction, Sequence[str]], Awaitable[None]]

sql = Queries(__name__)
logger = logging.getLogger(__name__)

_POLL_SECONDS = 1.0
# How long the worker leaves an entry to the call that wrote it.
_GRACE_SECONDS = 2.0
_LEASE_SECONDS = 10.0
# Under the database's limit on an idle transaction.
_DELIVERY_SECONDS = 25.0
# Each record takes one of Postgres's shared lock slots.
_FLUSH_BATCH = 200


class Outbox:
    """One task's entries. An entry names a record, and deliveries of one record never overlap."""

    def __init__(self, database: Database, task: str, deliver: Delivery, *, batch: int = 32) -> None:
        self.task = task
        self._database = database
        self._deliver = deliver
        self._batch = batch
        self._woken = asyncio.Event()
        self._pauses = 0

    async def add(self, tx: Transaction, ids: Sequence[str], *, background: bool = False) -> None:
        """Queue records. After the commit, call `flush`, or `wake` if they are left to the `background`."""
        if ids:
            await tx.run(sql.add, task=self.task, ids=ids, delay=0 if background else _GRACE_SECONDS)

    async def flush(self, ids: Sequence[str]) -> bool:
        """Deliver now. On False the write stands, and the worker delivers it later."""
        try:
            # Half of the time is kept, to answer the caller in.
            async with deadline(time_left() / 2, self.task):
                for start in range(0, len(ids), _FLUSH_BATCH):
                    await self._send(ids[start : start + _FLUSH_BATCH])
        except RecalldError as error:
            logger.warning("The task %s is put off: %s", self.task, error.code)
            return False
        except Exception:
            logger.exception("The task %s is put off", self.task)
            return False
        return True

    def wake(self) -> None:
        self._woken.set()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Keep this process's worker from competing with a long `flush`, and wake it afterwards."""
        self._pauses += 1
        try:
            yield
        finally:
            self._pauses -= 1
            self.wake()

    async def work(self) -> None:
        """Deliver what is due, for as long as the service runs."""
        # Every other batch is from the latest write, which would otherwise wait for all of a long document.
        for latest in itertools.cycle((False, True)):
            self._woken.clear()
            try:
                if not self._pauses and await self._send_due(latest=latest):
                    continue
            except RecalldError as error:
                logger.warning("The task %s is waiting: %s", self.task, error.code)
            with suppress(TimeoutError):
                async with asyncio.timeout(_POLL_SECONDS):
                    await self._woken.wait()

    async def _send(self, ids: Sequence[str]) -> None:
        # If the commit is lost, the entries come back and are delivered again.
        async with self._database.transaction(durable=False) as tx:
            await tx.run(sql.take, task=self.task, ids=ids)
            await self._deliver(tx, ids)

    async def _send_due(self, *, latest: bool) -> bool:
        # A connection that a failover left hanging must not stop the worker for good.
        async with self._database.polling, deadline(_LEASE_SECONDS, "The database"):
            entries = await self._database.all(
                sql.lease_due, task=self.task, latest=latest, lease=_LEASE_SECONDS, limit=self._batch
            )
        # An entry that failed before goes alone, so that it cannot hold others back.
        batches: dict[tuple[str, int], list[Row]] = {}
        for entry in entries:
            batches.setdefault((entry["account_id"], entry["failures"] and entry["id"]), []).append(entry)
        sent = [await self._send_batch(account_id, batch) for (account_id, _), batch in batches.items()]
        return any(sent)

    async def _send_batch(self, account_id: str, entries: list[Row]) -> bool:
        try:
            with acting_as(Caller(account_id=account_id)):
                async with deadline(_DELIVERY_SECONDS, self.task):
                    await self._send(list(dict.fromkeys(entry["record_id"] for entry in entries)))
        except Exception as error:
            outage = isinstance(error, RecalldError) and error.code in (Code.UNAVAILABLE, Code.RESOURCE_EXHAUSTED)
            if not outage:
                logger.exception("The task %s failed", self.task)
            async with deadline(_LEASE_SECONDS, "The database"):
                ids = [entry["id"] for entry in entries]
                await self._database.run(sql.postpone, entries=ids, failed=int(not outage))
            return False
        return True
