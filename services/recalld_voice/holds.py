"""Keep the contact that a register names from being deleted, whatever crashes when.

A write first commits an outbox entry, then takes its hold in memory, then commits the register.
Delivering the entry makes the holds match the register as it stands: that releases the old contact
after a change, and the new one after a write that never committed.
"""

from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager

from recalld.v1.contacts_pb2 import HoldContactsRequest
from recalld_core.database import Database, Transaction
from recalld_core.outbox import Outbox
from recalld_core.peers import Peers
from recalld_core.queries import Queries
from recalld_voice.store import WRITE_LOCK

sql = Queries(__name__)


class Holds:
    def __init__(self, database: Database, peers: Peers) -> None:
        self._db = database
        self._peers = peers
        self.outbox = Outbox(database, "holds", self._match_registers)

    @asynccontextmanager
    async def changing(self, register_id: str) -> AsyncIterator[Transaction]:
        """The transaction for a write that may `hold` a contact."""
        while True:
            async with self._db.transaction() as tx:
                await self.outbox.add(tx, [register_id])
            async with self._db.transaction(lock=register_id) as tx:
                # The entry must outlast this write, and a delivery may have used it up before the lock.
                if await tx.first(sql.entry, task=self.outbox.task, id=register_id):
                    await tx.lock(WRITE_LOCK)
                    yield tx
                    break
        await self.outbox.flush([register_id])

    async def hold(self, register_id: str, contact_ids: Iterable[str]) -> None:
        """Replace what a register holds. Before a commit, name both its old contact and its new one."""
        await self._peers.memory.HoldContacts(
            HoldContactsRequest(holder=register_id, contact_ids=set(contact_ids) - {""})
        )

    async def _match_registers(self, tx: Transaction, register_ids: Sequence[str]) -> None:
        for register_id in sorted(register_ids):
            await tx.lock(register_id)
            await self.hold(register_id, await tx.column(sql.audience, id=register_id))
