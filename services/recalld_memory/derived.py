"""Facts that were drawn from documents, and that last as long as a document supports them."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from recalld.v1 import memory_pb2 as pb
from recalld_core.caller import acting_as, caller
from recalld_core.database import Row
from recalld_core.ids import new_id
from recalld_core.messages import value_of
from recalld_core.queries import Queries
from recalld_core.tagging import register_tags, tag_names
from recalld_memory.change import LIVE_STATES, Change, NewFact
from recalld_memory.store import Store, others_than

sql = Queries(__name__)


class DerivedFacts:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def set_derived_facts(self, request: pb.SetDerivedFactsRequest) -> pb.SetDerivedFactsResponse:
        entries = {
            _entry_hash(entry.content): NewFact(
                content=entry.content,
                kind=value_of(entry, "kind") or "fact",
                status=value_of(entry, "status") or "verified",
                topic_ids=list(request.topic_ids),
                standalone=False,
            )
            for entry in request.entries
        }
        async with self._store.change() as change:
            had = {row["entry_hash"]: row for row in await change.tx.all(sql.sources, document_id=request.document_id)}
            added = {key: await change.add(new) for key, new in entries.items() if key not in had}
            facts = {key: added[key][0] if key in added else had[key] for key in entries}
            await _link(change, request.document_id, {key: fact["id"] for key, (fact, _) in added.items()})
            dropped = [row for key, row in had.items() if key not in entries]
            await _unlink(change, request.document_id, dropped, kept={fact["id"] for fact in facts.values()})

        # Nobody reads the answer to a retry from the outbox.
        compare = change.indexed and caller().surface != "service"
        results = []
        for key, fact in zip(facts, await self._store.show(list(facts.values())), strict=True):
            alike = await self._store.look_for_similar(fact.content) if compare and key in added else []
            similar = others_than(fact.id, alike)
            results.append(pb.DerivedFactResult(fact=fact, created=key in added and added[key][1], similar=similar))
        return pb.SetDerivedFactsResponse(results=results)

    async def release_derived_facts(self, request: pb.ReleaseDerivedFactsRequest) -> pb.ReleaseDerivedFactsResponse:
        if request.erase:
            await self._erase(request.document_id)
        # A document's facts move together, so they are in one profile.
        if source := await self._store.db.first(sql.sources, document_id=request.document_id):
            with acting_as(replace(caller(), profile_id=source["profile_id"])):
                async with self._store.change() as change:
                    sources = await change.tx.all(sql.sources, document_id=request.document_id)
                    await _unlink(change, request.document_id, sources, kept=set())
        return pb.ReleaseDerivedFactsResponse()

    async def _erase(self, document_id: str) -> None:
        found = await self._store.db.all(sql.drawn_from_it_alone, document_id=document_id)
        for profile_id in {fact["profile_id"] for fact in found}:
            with acting_as(replace(caller(), profile_id=profile_id)):
                async with self._store.change() as change:
                    # Read again, now that the profile is locked.
                    facts = await change.tx.all(sql.drawn_from_it_alone, document_id=document_id)
                    await change.erase([fact for fact in facts if fact["profile_id"] == profile_id])

    async def move_derived_facts(self, request: pb.MoveDerivedFactsRequest) -> pb.MoveDerivedFactsResponse:
        async with self._store.change() as change:
            sources = await change.tx.all(sql.sources, document_id=request.document_id)
            # Two moves in opposite directions can deadlock here. Postgres ends one, and the outbox repeats it.
            for profile_id in {row["profile_id"] for row in sources} - {caller().profile_id}:
                await change.tx.lock(profile_id)
            sources = await change.tx.all(sql.sources, document_id=request.document_id)
            behind = [row for row in sources if row["profile_id"] != caller().profile_id]
            # A fact in other words, such as one that replaced an entry, is the old profile's own.
            its_own = {row["id"] for row in behind if row["entry_hash"] == _entry_hash(row["content"])}
            staying = {row["entry_hash"]: row for row in behind if row["held_otherwise"] and row["id"] not in its_own}
            await _unlink(change, request.document_id, list(staying.values()), kept=set())
            behind = [row for row in behind if row["entry_hash"] not in staying]
            arrived = {}
            for fact, tags in zip(behind, await tag_names(self._store.peers, behind), strict=True):
                if fact["id"] not in arrived:
                    arrived[fact["id"]] = await _bring(change, fact, await register_tags(self._store.peers, tags))
            await _link(change, request.document_id, {row["entry_hash"]: arrived[row["id"]] for row in behind})
        return pb.MoveDerivedFactsResponse()


def _entry_hash(content: str) -> str:
    return hashlib.sha256(content.encode()).hexdigest()


async def _link(change: Change, document_id: str, facts_by_entry: dict[str, str]) -> None:
    hashes, ids = list(facts_by_entry), list(facts_by_entry.values())
    await change.tx.run(sql.link, document_id=document_id, entry_hashes=hashes, fact_ids=ids)


async def _unlink(change: Change, document_id: str, sources: Sequence[Row], kept: set[str]) -> None:
    """Drop entries, and retire the facts that nothing else holds. Several entries may stand for one fact."""
    await change.tx.run(sql.unlink, document_id=document_id, entry_hashes=[row["entry_hash"] for row in sources])
    live = (row for row in sources if row["state"] in LIVE_STATES)
    await change.set_state([row for row in live if row["id"] not in kept and not row["held_otherwise"]], "retired")


async def _bring(change: Change, fact: Row, tag_ids: Sequence[str]) -> str:
    """Give the caller's profile a fact of another, and return its id there."""
    live = fact["state"] in LIVE_STATES
    # Its contact stays behind, and with no subject the kind `persona` would make it a trait of the user.
    kind = "fact" if fact["subject_id"] and fact["kind"] == "persona" else fact["kind"]
    if not fact["held_otherwise"] and not (live and await change.twin(fact["content"], "")):
        change.note(fact, await change.tx.one(sql.move, id=fact["id"], kind=kind, tag_ids=tag_ids))
        await change.free_lone_facts([fact])
        return str(fact["id"])
    if not fact["held_otherwise"]:
        await change.set_state([fact], "retired")
    if not live:
        # The copy keeps the entry from bringing back what the user had removed.
        return str((await change.tx.one(sql.copy_retired, id=fact["id"], kind=kind, new_id=new_id("fact")))["id"])
    columns = {name: fact[name] for name in ("content", "status", "expires_at")}
    copy, _ = await change.add(NewFact(**columns, kind=kind, tag_ids=tag_ids, standalone=False))
    return str(copy["id"])
