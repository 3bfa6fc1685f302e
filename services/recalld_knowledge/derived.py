"""Keep the memory service in step with what agents drew from each document."""

from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

from recalld.v1 import memory_pb2 as pb
from recalld_core.caller import acting_as, caller
from recalld_core.database import Database, Transaction
from recalld_core.messages import from_row, value_of
from recalld_core.outbox import Outbox
from recalld_core.queries import Queries
from recalld_core.redaction import redact_all
from recalld_core.runtime import Runtime
from recalld_core.wire import to_json

Entries = list[dict[str, Any]]

sql = Queries(__name__)

# The list that this task delivered last, and memory's answer.
_delivered: ContextVar[tuple[Entries, Sequence[pb.DerivedFactResult]]] = ContextVar("delivered")


class FactsFeed(Outbox):
    """An entry names a document that was deleted, was moved, or has a new list of facts."""

    def __init__(self, runtime: Runtime, database: Database) -> None:
        super().__init__(database, "facts", self._send_facts, batch=1)
        self._memory = runtime.peers.memory
        runtime.keep_running(self.work)

    async def owe(self, tx: Transaction, document_id: str, entries: Entries | None) -> None:
        if entries is not None:
            await tx.run(sql.owe, id=document_id, entries=entries)
        await self.add(tx, [document_id])

    async def settle(self, document_id: str, entries: Entries | None) -> Sequence[pb.DerivedFactResult] | None:
        """Deliver now, and give the facts for `entries` unless a later list overtook them. None if it must wait."""
        _delivered.set(([], ()))
        if not await self.flush([document_id]):
            return None
        delivered, results = _delivered.get()
        return results if delivered == entries else ()

    async def _send_facts(self, tx: Transaction, ids: Sequence[str]) -> None:
        [document_id] = ids
        document = await tx.first(sql.owed, id=document_id)
        if document is None:
            await self._memory.ReleaseDerivedFacts(pb.ReleaseDerivedFactsRequest(document_id=document_id))
            return
        with acting_as(replace(caller(), profile_id=document["profile_id"])):
            await self._memory.MoveDerivedFacts(pb.MoveDerivedFactsRequest(document_id=document_id))
            if (entries := document["entries"]) is not None:
                request = pb.SetDerivedFactsRequest(
                    document_id=document_id,
                    entries=[from_row(pb.DerivedFact, entry) for entry in entries],
                    topic_ids=document["topic_ids"],
                )
                _delivered.set((entries, (await self._memory.SetDerivedFacts(request)).results))
                await tx.run(sql.paid, id=document_id, entries=entries)


def masked_entries(facts: Sequence[pb.DerivedFact]) -> tuple[Entries, list[str]]:
    """The facts as they are kept until delivery, and the kinds of secret that they held."""
    contents, redacted = redact_all(fact.content for fact in facts)
    entries = [
        {"content": content, "kind": value_of(fact, "kind"), "status": value_of(fact, "status")}
        for content, fact in zip(contents, facts, strict=True)
    ]
    return entries, redacted


def fitting(results: Sequence[pb.DerivedFactResult], room: int) -> list[pb.DerivedFactResult]:
    """The results that fit in `room` characters, in order. Those that the agent must settle have first claim."""
    chosen = []
    for place in sorted(range(len(results)), key=lambda place: not results[place].similar):
        if (size := len(to_json(results[place])) + 1) <= room:
            room -= size
            chosen.append(place)
    return [results[place] for place in sorted(chosen)]
