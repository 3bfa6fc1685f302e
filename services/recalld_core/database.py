"""A service's connections to its own Postgres schema."""

import asyncio
import hashlib
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any

import asyncpg

from recalld.errors import Code, RecalldError, invalid, unavailable
from recalld_core.caller import caller
from recalld_core.deadlines import deadline
from recalld_core.pool import Pool
from recalld_core.queries import Queries, Query
from recalld_core.receipts import Receipt, receipt_owed
from recalld_core.settings import Settings

Row = asyncpg.Record

sql = Queries(__name__)

# A database that has answered this recently is not asked again, so a busy pool does not pass for a dead one.
_ANSWER_SECONDS = 2.0
_TRANSIENT = (
    OSError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.TransactionRollbackError,
    asyncpg.IdleInTransactionSessionTimeoutError,
    asyncpg.ReadOnlySQLTransactionError,
    # A newer replica has migrated a table. The connection has dropped its statements, and prepares them again.
    asyncpg.InvalidCachedStatementError,
)


class Querier(ABC):
    """Runs named queries: in a transaction, or each by itself."""

    @abstractmethod
    async def all(self, query: Query, /, **values: Any) -> list[Row]: ...

    async def first(self, query: Query, /, **values: Any) -> Row | None:
        return next(iter(await self.all(query, **values)), None)

    async def one(self, query: Query, /, **values: Any) -> Row:
        [row] = await self.all(query, **values)
        return row

    async def column(self, query: Query, /, **values: Any) -> list[Any]:
        return [row[0] for row in await self.all(query, **values)]

    async def run(self, query: Query, /, **values: Any) -> None:
        await self.all(query, **values)


class Transaction(Querier):
    def __init__(self, connection: "asyncpg.Connection[Row]", receipt: Receipt | None) -> None:
        self.connection = connection
        self._receipt = receipt

    async def all(self, query: Query, /, **values: Any) -> list[Row]:
        rows = await self.connection.fetch(query.text, *query.bind(values))
        if self._receipt and query.writes:
            self._receipt.note(rows)
        return rows

    async def lock(self, name: str) -> None:
        """Wait for, and hold to the end, this service's lock of that name in the caller's account."""
        await self.connection.execute(_locking(name))


class Database(Querier):
    def __init__(self, settings: Settings, service: str) -> None:
        self._pool = Pool(settings.postgres_url.get_secret_value(), schema_of(service), settings.pool_size)
        self._service = service
        self._answered_at = 0.0
        # Workers that poll take turns, or each would keep a connection open.
        self.polling = asyncio.Lock()

    def close(self) -> None:
        self._pool.close()

    async def answers(self) -> bool:
        if time.monotonic() - self._answered_at > _ANSWER_SECONDS:
            with suppress(RecalldError, asyncpg.PostgresError):
                async with deadline(_ANSWER_SECONDS, "The database"):
                    await self.run(sql.ping)
        return time.monotonic() - self._answered_at <= _ANSWER_SECONDS

    async def all(self, query: Query, /, **values: Any) -> list[Row]:
        if query.writes and receipt_owed(self._service):
            async with self.transaction() as tx:
                return await tx.all(query, **values)
        async with self._connection() as connection:
            return await connection.fetch(query.text, *query.bind(values))

    @asynccontextmanager
    async def transaction(self, *, durable: bool = True, lock: str | None = None) -> AsyncIterator[Transaction]:
        """Commit on success. Skip `durable` only for work that is safe to do again after a crash.

        A `lock` is taken as by `Transaction.lock`, without a round trip of its own.
        """
        begin = "BEGIN" if durable else "BEGIN; SET LOCAL synchronous_commit = off"
        receipt = receipt_owed(self._service) if durable else None
        async with self._connection() as connection:
            try:
                await connection.execute(begin if lock is None else f"{begin}; {_locking(lock)}")
                tx = Transaction(connection, receipt)
                yield tx
                has_receipt = receipt and not receipt.written and await receipt.write(tx)
            except Exception:
                await connection.execute("ROLLBACK")
                raise
            await connection.execute("COMMIT")
            if receipt and has_receipt:
                receipt.written = True

    @asynccontextmanager
    async def _connection(self) -> AsyncIterator["asyncpg.Connection[Row]"]:
        try:
            connection = await self._pool.take()
            try:
                yield connection
                self._answered_at = time.monotonic()
            except asyncio.CancelledError:
                # Tidying up would wait for the server, which may be why the call ran out of time.
                connection.terminate()
                raise
            finally:
                self._pool.give_back(connection)
        except _TRANSIENT:
            raise unavailable("The database") from None
        except (asyncpg.InterfaceError, asyncpg.InternalClientError) as error:
            # asyncpg reports a connection that closed between two statements as a misuse of it.
            if isinstance(error, ValueError):
                raise
            raise unavailable("The database") from None
        except (asyncpg.CharacterNotInRepertoireError, asyncpg.UntranslatableCharacterError):
            raise invalid("arguments", "must not hold the NUL character. Remove it.") from None
        except asyncpg.CheckViolationError as error:
            if _constraint(error) == "profile_is_known":
                raise RecalldError(Code.PROFILE_REQUIRED, "This write needs a profile. Pass `profile`.") from None
            raise


def _locking(name: str) -> str:
    """The name goes in as a number, so the statement holds no user's text."""
    key = int.from_bytes(hashlib.blake2b(f"{caller().account_id}/{name}".encode(), digest_size=7).digest())
    return f"SELECT pg_advisory_xact_lock({key} # hashtext(current_setting('search_path')))"


def schema_of(service: str) -> str:
    return f"recalld_{service}"


@contextmanager
def on_violation(constraint: str, refusal: RecalldError) -> Iterator[None]:
    """Report the violation of a named constraint as the refusal that it stands for."""
    try:
        yield
    except asyncpg.IntegrityConstraintViolationError as error:
        if _constraint(error) == constraint:
            raise refusal from None
        raise


def _constraint(error: asyncpg.PostgresError) -> str | None:
    return error.as_dict().get("constraint_name")
