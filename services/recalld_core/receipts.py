"""Request ids: a call that is sent twice writes once.

The first transaction in which a call writes also commits its receipt, so a handler does its own writing in one
transaction and leaves the rest to an outbox.
"""

import hashlib
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from google.protobuf.message import Message

from recalld.errors import Code, RecalldError
from recalld_core.caller import caller
from recalld_core.contract import Rpc
from recalld_core.ids import is_id
from recalld_core.queries import Queries

if TYPE_CHECKING:
    from recalld_core.database import Querier, Row

sql = Queries(__name__)

_MAX_RECORD_IDS = 10


class _RepeatError(Exception):
    """Rolls back the transaction of a call that has a receipt already."""


@dataclass(kw_only=True, slots=True)
class Receipt:
    rpc: Rpc
    request_id: str
    digest: bytes
    record_ids: list[str] = field(default_factory=list)
    written: bool = False

    def note(self, rows: Sequence["Row"]) -> None:
        """Keep the ids of the records that a writing query returned."""
        ids = [*self.record_ids, *(row["id"] for row in rows[:_MAX_RECORD_IDS] if is_id(str(row.get("id"))))]
        self.record_ids = list(dict.fromkeys(ids))[:_MAX_RECORD_IDS]

    async def write(self, tx: "Querier") -> bool:
        """Add the receipt to a transaction that is about to commit, if that has written anything."""
        wrote, is_first = await tx.one(sql.write, digest=self.digest, record_ids=self.record_ids)
        if wrote and not is_first:
            raise _RepeatError
        return bool(wrote)


_current: ContextVar[Receipt | None] = ContextVar("receipt", default=None)


def receipt_owed(service: str) -> Receipt | None:
    """The receipt that this service has yet to write for the present call."""
    receipt = _current.get()
    return receipt if receipt and not receipt.written and receipt.rpc.service == service else None


@asynccontextmanager
async def at_most_once(rpc: Rpc, request: Message, request_id: str, database: "Querier | None") -> AsyncIterator[None]:
    """Run a handler under a request id. Without a database, the id is only kept for passing the call on."""
    scope = f"{caller().account_id} {caller().profile_id} {rpc.path} {request_id}\n".encode()
    digest = hashlib.sha256(scope + request.SerializeToString(deterministic=True)).digest()
    receipt = Receipt(rpc=rpc, request_id=request_id, digest=digest)
    token = _current.set(receipt)
    try:
        yield
    except Exception as error:
        # A repeat may be refused before it gets to its receipt: for a name that its first attempt took, say.
        outage = isinstance(error, RecalldError) and error.transient
        if database and not receipt.written and not outage and (first := await database.first(sql.find, digest=digest)):
            message = "This write was applied, but its answer was lost. Read the record, and do not write it again."
            raise RecalldError(Code.ALREADY_APPLIED, message, ids=first["record_ids"]) from None
        raise
    finally:
        _current.reset(token)
