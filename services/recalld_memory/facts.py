"""The tools on single facts: add, read, edit, retire, restore and erase."""

from collections.abc import Sequence
from typing import Any

from recalld.errors import Code, RecalldError, invalid
from recalld.v1 import memory_pb2 as pb
from recalld_core.database import Row
from recalld_core.filing import topic_ids
from recalld_core.messages import from_row, updates, value_of
from recalld_core.paging import NEWEST, Page, with_fitting_hints
from recalld_core.queries import Queries
from recalld_core.redaction import redact
from recalld_core.tagging import register_tags, tag_filter
from recalld_memory.change import LIVE_STATES, Change, NewFact, find_fact
from recalld_memory.store import Store, others_than
from recalld_memory.subjects import lookup_contact, own_contact_id, subject_id

sql = Queries(__name__)


class Facts:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._db = store.db
        self._peers = store.peers

    async def add_fact(self, request: pb.AddFactRequest) -> pb.AddFactResponse:
        content, redacted = redact(request.content)
        search = self._store.look_for_similar(content)
        expires_at = value_of(request, "expires_at")
        topics = await topic_ids(self._peers, request.topic_id)
        async with self._store.change() as change:
            new = NewFact(
                content=content,
                kind=value_of(request, "kind") or "fact",
                status=value_of(request, "status") or "verified",
                subject_id=await subject_id(change.tx, request.subject),
                topic_ids=topics,
                tag_ids=await register_tags(self._peers, request.tags),
                expires_at=expires_at,
            )
            fact, created = await change.add(new)
        result = pb.AddFactResponse(
            fact=await self._store.show_one(fact),
            created=created,
            similar=others_than(fact["id"], await search),
            group=fact["conflict_id"],
            redacted=redacted,
            indexed=change.indexed,
            topic_summaries=await self._store.filing.summaries(topics),
            persona_summary=change.persona,
        )
        return with_fitting_hints(result)

    async def get_fact(self, request: pb.GetFactRequest) -> pb.GetFactResponse:
        page = Page(request, start=NEWEST)
        fact = await self._store.show_one(await find_fact(self._db, request.id))
        rows = await self._db.all(sql.history, id=fact.id, after=page.after, limit=page.size)
        versions = [from_row(pb.FactVersion, row) for row in rows]
        history, cursor = page.fill(versions, [row["version"] for row in rows], beside=fact, spare="content")
        return pb.GetFactResponse(fact=fact, history=history, next_cursor=cursor)

    async def list_facts(self, request: pb.ListFactsRequest) -> pb.ListFactsResponse:
        page = Page(request, start=NEWEST)
        subject = await subject_id(self._db, request.subject)
        rows = await self._db.all(
            sql.list,
            state=value_of(request, "state") or "active",
            expired=request.expired,
            kind=value_of(request, "kind"),
            status=value_of(request, "status"),
            subject_id=subject,
            own_traits=subject == own_contact_id(),
            tag_ids=await tag_filter(self._peers, request.tags),
            topic_ids=await topic_ids(self._peers, request.topic_id),
            after=page.after,
            limit=page.size,
        )
        facts, cursor = page.fill(await self._store.show(rows), [row["seq"] for row in rows])
        return pb.ListFactsResponse(facts=facts, next_cursor=cursor)

    async def update_fact(self, request: pb.UpdateFactRequest) -> pb.UpdateFactResponse:
        given = updates(request, "content", "kind", "status", "subject", "tags", "topic_id", "expires_at")
        redacted: Sequence[str] = ()
        if "content" in given:
            given["content"], redacted = redact(given["content"])
        async with self._store.change() as change:
            fact = before = await find_fact(change.tx, request.id)
            if request.HasField("version") and request.version != before["version"]:
                message = f"The fact is at version {before['version']}. Read it with fact_get, then edit it again."
                raise RecalldError(Code.VERSION_CONFLICT, message, version=before["version"])
            columns = await self._edited(change, before, given)
            if columns != dict(before):
                fact = await change.tx.one(sql.update, **columns)
                change.note(before, fact, filed=True)
        result = pb.UpdateFactResponse(
            fact=await self._store.show_one(fact),
            redacted=redacted,
            indexed=change.indexed,
            topic_summaries=await self._store.filing.summaries(fact["topic_ids"]),
            persona_summary=change.persona,
        )
        return with_fitting_hints(result)

    async def delete_fact(self, request: pb.DeleteFactRequest) -> pb.DeleteFactResponse:
        async with self._store.change() as change:
            fact = await find_fact(change.tx, request.id)
            if fact["state"] != "retired":
                [fact] = await change.set_state([fact], "retired", replaced_by=fact["replaced_by"])
        shown = await self._store.show_one(fact)
        return pb.DeleteFactResponse(fact=shown, indexed=change.indexed, persona_summary=change.persona)

    async def restore_fact(self, request: pb.RestoreFactRequest) -> pb.RestoreFactResponse:
        async with self._store.change() as change:
            fact = await find_fact(change.tx, request.id)
            if fact["state"] not in LIVE_STATES:
                if fact["subject_id"] and not await lookup_contact(change.tx, fact["subject_id"]):
                    raise invalid(
                        "id", "names a trait of a deleted contact. Give it a `subject` with fact_update first."
                    )
                await _refuse_twin(change, dict(fact))
                await change.set_state([fact], "active")
            fact = await change.tx.one(sql.keep_for_good, id=fact["id"])
            change.note(fact, counts=False)
        shown = await self._store.show_one(fact)
        return pb.RestoreFactResponse(fact=shown, indexed=change.indexed, persona_summary=change.persona)

    async def erase_fact(self, request: pb.EraseFactRequest) -> pb.EraseFactResponse:
        async with self._store.change() as change:
            await change.erase([await find_fact(change.tx, request.id)])
        return pb.EraseFactResponse(indexed=change.indexed)

    async def _edited(self, change: Change, fact: Row, given: dict[str, Any]) -> dict[str, Any]:
        """The fact's columns after an edit."""
        columns = dict(fact) | {name: given[name] for name in given.keys() & set(fact.keys())}
        if "subject" in given:
            columns["subject_id"] = await subject_id(change.tx, given["subject"])
        if "topic_id" in given:
            columns["topic_ids"] = await topic_ids(self._peers, given["topic_id"])
        if fact["state"] in LIVE_STATES and any(columns[name] != fact[name] for name in ("content", "subject_id")):
            await _refuse_twin(change, columns)
        if "tags" in given:
            columns["tag_ids"] = await register_tags(self._peers, given["tags"])
        return columns


async def _refuse_twin(change: Change, fact: dict[str, Any]) -> None:
    if twin := await change.twin(fact["content"], fact["subject_id"]):
        message = f"{twin['id']} already has this very text. Keep one of the two, with fact_resolve or fact_delete."
        raise RecalldError(Code.ALREADY_EXISTS, message, id=twin["id"])
