"""A pool of Postgres connections that grows for a burst, and shrinks to what a prompt needs."""

from typing import TYPE_CHECKING

import asyncpg
import orjson

# A connection holds up to 7 MiB in the server, and opening one costs more than a recall.
_KEPT = 2
_SPARE_SECONDS = 15
# A connection is renewed after this many, which empties the server's caches.
_MOST_QUERIES = 1_000_000

_SESSION_SETTINGS = {
    "jit": "off",
    "TimeZone": "UTC",
    # A replica that is paused in a transaction must not hold its locks for ever.
    "idle_in_transaction_session_timeout": "30s",
}

if TYPE_CHECKING:
    _Base = asyncpg.Pool[asyncpg.Record]
else:
    _Base = asyncpg.Pool


class Pool(_Base):
    def __init__(self, url: str, schema: str, size: int) -> None:
        super().__init__(
            url,
            min_size=0,
            max_size=size,
            max_queries=_MOST_QUERIES,
            max_inactive_connection_lifetime=_SPARE_SECONDS,
            # The first prompt after a pause would otherwise prepare its statements again.
            max_cached_statement_lifetime=0,
            init=_speak_json,
            reset=_keep_session,
            server_settings={**_SESSION_SETTINGS, "search_path": schema},
            loop=None,
            connection_class=asyncpg.Connection,
            record_class=asyncpg.Record,
        )

    def get_min_size(self) -> int:
        """Idle connections close down to this. `min_size` would also open them, and fail while Postgres is away."""
        return _KEPT


async def _speak_json(connection: "asyncpg.Connection[asyncpg.Record]") -> None:
    await connection.set_type_codec(
        "jsonb", schema="pg_catalog", encoder=lambda value: orjson.dumps(value).decode(), decoder=orjson.loads
    )


async def _keep_session(connection: "asyncpg.Connection[asyncpg.Record]") -> None:
    """Skip the pool's reset, which doubles the cost of a read. Nothing sets session state."""
