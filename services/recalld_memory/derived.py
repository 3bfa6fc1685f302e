"""Facts that were drawn from documents, and that last as long as a document supports them."""

import hashlib
from collections.abc import Sequence

from recalld.v1 import memory_pb2 as pb
from recalld_core.caller import caller
from recalld_core.database import Row
from recalld_core.messages import value_of
from recalld_core.queries import Queries
from recalld_core.redaction import redact_all
from recalld_core.tagging import register_tags, tag_names
from recalld_memory.change import LIVE_STATES, Change, NewFact
from recalld_memory.store import Store

sql = Queries(__name__)


class DerivedFacts:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def set_derived_facts(self, request: pb.SetDerivedFactsRequest) -> pb.SetDerivedFactsResponse:
        contents, redacted = redact_all(entry.content for entry in request.entries)
        entries = {
            hashlib.sha256(content.encode()).hexdigest(): NewFact(
                content=content,
                kind=value_of(entry, "kind") or "fact",
                status=value_of(entry, "status") or "verified",
                standalone=False,
            )
            for content, entry in zip(contents, request.entries, strict=True)
        }
        async with self._store.change() as change:
            had = {row["entry_hash"]: row for row in await change.tx.all(sql.sources, document_id=request.document_id)}
            added = {key: await change.add(new) for key, new in entries.items() if key not in had}
            facts = {key: added[key][0] if key in added else had[key] for key in entries}
            await _link(change, request.document_id, {key: fact["id"] for key, (fact, _) in added.items()})
            await change.tx.run(sql.unlink, document_id=request.document_id, entry_hashes=had.keys() - entries.keys())
            kept = {fact["id"] for fact in facts.values()}
            unsupported = [
                fact
                for fact in had.values()
                if fact["id"] not in kept and fact["state"] in LIVE_STATES and not fact["held_otherwise"]
            ]
            await change.set_state(unsupported, "retired")

        results = []
        for key, fact in zip(facts, await self._store.show(list(facts.values())), strict=True):
            matches = await self._store.look_for_similar(fact.content) if key in added and change.indexed else []
            similar = await self._store.similar_facts(matches, fact.id)
            results.append(pb.DerivedFactResult(fact=fact, created=key in added and added[key][1], similar=similar))
        return pb.SetDerivedFactsResponse(results=results, redacted=redacted, indexed=change.indexed)

    async def move_derived_facts(self, request: pb.MoveDerivedFactsRequest) -> pb.MoveDerivedFactsResponse:
        async with self._store.change() as change:
            sources = await change.tx.all(sql.sources, document_id=request.document_id)
            for profile_id in sorted({row["profile_id"] for row in sources} - {caller().profile_id}):
                await change.tx.lock(profile_id)
            sources = await change.tx.all(sql.sources, document_id=request.document_id)
            behind = [row for row in sources if row["profile_id"] != caller().profile_id]
            arrived = {}
            for fact, tags in zip(behind, await tag_names(self._store.peers, behind), strict=True):
                if fact["id"] not in arrived:
                    arrived[fact["id"]] = await _bring(change, fact, await register_tags(self._store.peers, tags))
            await _link(change, request.document_id, {row["entry_hash"]: arrived[row["id"]] for row in behind})
        return pb.MoveDerivedFactsResponse(indexed=change.indexed)


async def _link(change: Change, document_id: str, facts_by_entry: dict[str, str]) -> None:
    hashes, ids = list(facts_by_entry), list(facts_by_entry.values())
    await change.tx.run(sql.link, document_id=document_id, entry_hashes=hashes, fact_ids=ids)


async def _bring(change: Change, fact: Row, tag_ids: Sequence[str]) -> str:
    """Give the caller's profile a fact of another, and return its id there."""
    live = fact["state"] in LIVE_STATES
    if not live or not (fact["held_otherwise"] or await change.twin(fact["content"], "")):
        change.note(await change.tx.one(sql.move, id=fact["id"], tag_ids=tag_ids), counts=False)
        await change.free_lone_facts([fact])
        return str(fact["id"])
    if not fact["held_otherwise"]:
        await change.set_state([fact], "retired")
    columns = {name: fact[name] for name in ("content", "kind", "status", "expires_at")}
    copy, _ = await change.add(NewFact(**columns, tag_ids=tag_ids, standalone=False))
    return str(copy["id"])
