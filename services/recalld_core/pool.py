"""A pool of Postgres connections that grows for a burst, and shrinks to what a prompt needs.

asyncpg's own pool starts a task and a timer each time that it lends, which costs as much as a small query.
"""

import asyncio
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import asyncpg
import orjson

# A connection holds up to 7 MiB in the server, and opening one costs more than a recall.
_KEPT = 2
_SPARE_SECONDS = 15
# A failover or a firewall can end a connection without a word, so one that was idle for longer is tried first.
_TRUSTED_SECONDS = 5
_PING_SECONDS = 0.5

_SESSION_SETTINGS = {
    "jit": "off",
    "TimeZone": "UTC",
    # The default suits spinning disks, and has Postgres scan a table of hundreds of rows once for each row of a list.
    "random_page_cost": "1.1",
    # A replica that is paused in a transaction must not hold its locks for ever.
    "idle_in_transaction_session_timeout": "30s",
}

# Postgres counts microseconds from here.
_EPOCH = datetime(2000, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_FIRST = (datetime.min.replace(tzinfo=UTC) - _EPOCH) // _MICROSECOND
_LAST = (datetime.max.replace(tzinfo=UTC) - _EPOCH) // _MICROSECOND


class Pool:
    """Nothing may set a session's state, since connections are lent again as they come back."""

    def __init__(self, url: str, schema: str, size: int) -> None:
        self._url = url
        self._settings = {**_SESSION_SETTINGS, "search_path": schema}
        self._turns = asyncio.Semaphore(size)
        self._lent: set[asyncpg.Connection[asyncpg.Record]] = set()
        # With the time that each came back, the latest last.
        self._idle: list[tuple[asyncpg.Connection[asyncpg.Record], float]] = []
        self._shrinking: asyncio.TimerHandle | None = None

    async def take(self) -> "asyncpg.Connection[asyncpg.Record]":
        await self._turns.acquire()
        try:
            connection = await self._live_one() or await self._connect()
        except BaseException:
            self._turns.release()
            raise
        self._lent.add(connection)
        return connection

    def give_back(self, connection: "asyncpg.Connection[asyncpg.Record]") -> None:
        self._lent.remove(connection)
        self._turns.release()
        if connection.is_closed() or connection.is_in_transaction():
            connection.terminate()
            return
        self._idle.append((connection, time.monotonic()))
        if len(self._idle) > _KEPT and not self._shrinking:
            self._shrink()

    def close(self) -> None:
        for connection in (*self._lent, *dict(self._idle)):
            connection.terminate()
        self._idle.clear()

    async def _live_one(self) -> "asyncpg.Connection[asyncpg.Record] | None":
        """The latest idle connection, if it still works. Opening another is quicker than trying the older ones."""
        if not self._idle:
            return None
        connection, since = self._idle.pop()
        is_live = False
        try:
            with suppress(OSError, asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError):
                if time.monotonic() - since > _TRUSTED_SECONDS:
                    async with asyncio.timeout(_PING_SECONDS):
                        await connection.execute("SELECT")
                is_live = not connection.is_closed()
        finally:
            if not is_live:
                connection.terminate()
        return connection if is_live else None

    def _shrink(self) -> None:
        self._shrinking = None
        while len(self._idle) > _KEPT:
            if (wait := self._idle[0][1] + _SPARE_SECONDS - time.monotonic()) > 0:
                self._shrinking = asyncio.get_running_loop().call_later(wait, self._shrink)
                return
            self._idle.pop(0)[0].terminate()

    async def _connect(self) -> "asyncpg.Connection[asyncpg.Record]":
        # Statements never expire: the first prompt after a pause would prepare its own again.
        connection = await asyncpg.connect(self._url, server_settings=self._settings, max_cached_statement_lifetime=0)
        try:
            await connection.set_type_codec(
                "jsonb", schema="pg_catalog", encoder=lambda value: orjson.dumps(value).decode(), decoder=orjson.loads
            )
            # asyncpg's own would store the first and last time as infinities, and read those back without a zone.
            await connection.set_type_codec(
                "timestamptz",
                schema="pg_catalog",
                encoder=lambda moment: ((moment - _EPOCH) // _MICROSECOND,),
                decoder=lambda stored: _EPOCH + _MICROSECOND * min(max(stored[0], _FIRST), _LAST),
                format="tuple",
            )
        except BaseException:
            connection.terminate()
            raise
        return connection
