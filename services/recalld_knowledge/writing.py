"""The tools that add, change, move and delete documents."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from recalld.errors import invalid, too_large
from recalld.v1 import knowledge_pb2 as pb
from recalld.v1.memory_pb2 import ReleaseDerivedFactsRequest
from recalld.v1.profiles_pb2 import ResolveProfileRequest
from recalld_core.caller import Caller, acting_as, caller
from recalld_core.contract import limit_of
from recalld_core.database import Row, Transaction
from recalld_core.filing import topic_ids
from recalld_core.ids import new_id
from recalld_core.labels import gathered
from recalld_core.markdown import BOM, plain
from recalld_core.messages import updates
from recalld_core.queries import Queries
from recalld_core.redaction import redact
from recalld_core.tagging import register_tags, tag_names
from recalld_knowledge.derived import Entries, masked_entries
from recalld_knowledge.parsing import Parser
from recalld_knowledge.revision import Revision, source_taken
from recalld_knowledge.sections import Section
from recalld_knowledge.store import Store, find_document, no_document

sql = Queries(__name__)

_VISIBLE = re.compile(rf"[^\s{BOM}]")
_LONGEST_SOURCE = limit_of(pb.AddDocumentRequest, "source")


@dataclass(slots=True)
class _Draft:
    """The texts of a call, masked and split."""

    columns: dict[str, Any] = field(default_factory=dict)
    sections: Sequence[Section] = ()
    entries: Entries | None = None
    redacted: list[str] = field(default_factory=list)


class Writing:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._db = store.db
        self._peers = store.peers
        self._parser = Parser()

    async def add_document(self, request: pb.AddDocumentRequest) -> pb.AddDocumentResponse:
        given: dict[str, Any] = {"title": request.title, "source": request.source, "content": request.content}
        given |= updates(request, "tags", "derived_facts")
        topics = await topic_ids(self._peers, request.topic_id)
        draft = await self._draft(given)
        if "tags" in given:
            draft.columns["tag_ids"] = await register_tags(self._peers, given["tags"])
        async with self._db.transaction() as tx:
            before, draft.columns["source"] = await _claim(tx, draft.columns, request.repository_names)
            draft.columns["topic_ids"] = gathered(
                before["id"], "topicId", before["topic_ids"], topics, editor="update_knowledge"
            )
            revision = Revision(self._store, before, draft.entries)
            await revision.write(tx, draft.columns, draft.sections)
        fields = await revision.deliver()
        return pb.AddDocumentResponse(**fields, replaced=before["version"] > 0, redacted=draft.redacted)

    async def update_document(self, request: pb.UpdateDocumentRequest) -> pb.UpdateDocumentResponse:
        given = updates(request, "title", "source", "content", "derived_facts", "tags", "topic_id")
        document = await find_document(self._db, request.id)
        there = await self._in_profile(request.move_to_profile)
        draft = await self._draft(given)
        async with self._db.transaction() as tx:
            before = await _lock(tx, document)
            if there.profile_id != before["profile_id"]:
                draft.columns["profile_id"] = there.profile_id
                given = {"tags": (await tag_names(self._peers, [before]))[0], "topic_id": []} | given
            with acting_as(there):
                await _refuse_taken_source(tx, document["id"], draft.columns.get("source", before["source"]))
                if "topic_id" in given:
                    draft.columns["topic_ids"] = await topic_ids(self._peers, given["topic_id"])
                if "tags" in given:
                    draft.columns["tag_ids"] = await register_tags(self._peers, given["tags"])
            revision = Revision(self._store, before, draft.entries)
            await revision.write(tx, draft.columns, draft.sections)
        with acting_as(there):
            return pb.UpdateDocumentResponse(**await revision.deliver(), redacted=draft.redacted)

    async def delete_document(self, request: pb.DeleteDocumentRequest) -> pb.DeleteDocumentResponse:
        document = await find_document(self._db, request.id)
        shown = await self._store.show_one(document)
        async with self._db.transaction() as tx:
            await _lock(tx, document)
            section_ids = await tx.column(sql.delete, id=shown.id)
            await self._store.keywords.add(tx, section_ids)
            await self._store.facts.owe(tx, shown.id, None)
        released = await self._store.facts.flush([shown.id])
        indexed = await self._store.keywords.flush(section_ids)
        return pb.DeleteDocumentResponse(document=shown, facts_pending=not released or None, indexed=indexed)

    async def erase_document(self, request: pb.EraseDocumentRequest) -> pb.EraseDocumentResponse:
        document_id = (await find_document(self._db, request.id))["id"]
        # Its facts go first: if this fails, the document is still there to be erased again.
        await self._peers.memory.ReleaseDerivedFacts(ReleaseDerivedFactsRequest(document_id=document_id, erase=True))
        deleted = await self.delete_document(pb.DeleteDocumentRequest(id=document_id))
        return pb.EraseDocumentResponse(indexed=deleted.indexed)

    async def _draft(self, given: dict[str, Any]) -> _Draft:
        draft, kinds = _Draft(), []
        _check_texts(given)
        for name in given.keys() & {"title", "source"}:
            draft.columns[name], found = redact(plain(given[name]).strip())
            kinds += found
        if "content" in given:
            summary, draft.sections = await self._parser.parse(given["content"])
            draft.columns |= summary._asdict()
            kinds += draft.columns.pop("redacted")
        if "derived_facts" in given:
            draft.entries, found = masked_entries(given["derived_facts"])
            kinds += found
        draft.redacted = list(dict.fromkeys(kinds))
        return draft

    async def _in_profile(self, name: str) -> Caller:
        if not name.strip():
            return caller()
        profile = await self._peers.profiles.ResolveProfile(ResolveProfileRequest(name=name))
        return replace(caller(), profile_id=profile.id, profile_name=profile.name)


def _check_texts(given: dict[str, Any]) -> None:
    for name in ("title", "content"):
        if name in given and not _VISIBLE.search(given[name]):
            raise invalid(name, "must not be blank.")
    texts = [(name, given.get(name, "")) for name in ("title", "source", "content")]
    for name, text in [*texts, *(("derivedFacts", fact.content) for fact in given.get("derived_facts", ()))]:
        if "\0" in text:
            raise invalid(name, "holds the NUL character, as binary and UTF-16 files do. Send it as text.")


async def _claim(tx: Transaction, columns: dict[str, Any], repository_names: Sequence[str]) -> tuple[Row, str]:
    """Lock the document that these columns replace, or a new one, and give the source that it is to have."""
    path = columns["source"]
    names = [redact(name)[0] for name in repository_names if path]

    async def claim(source: str) -> Row:
        return await tx.one(sql.claim, id=new_id("doc"), title=columns["title"], source=source, repository_names=names)

    if not names:
        return await claim(path), path
    # A file keeps a source of its own even once the plain one is free, or it would be stored twice.
    own = [f"{name}:{path}" for name in names]
    in_use = await tx.column(sql.first_source_in_use, sources=own)
    if not in_use and (document := await claim(path))["repository"] in names:
        return document, path
    if len(own[0]) > _LONGEST_SOURCE:
        raise too_large("source", _LONGEST_SOURCE, "characters, with its repository's name")
    return await claim((in_use or own)[0]), own[0]


async def _lock(tx: Transaction, document: Row) -> Row:
    locked = await tx.first(sql.lock, id=document["id"])
    if locked is None:
        raise no_document(document["reference"])
    return locked


async def _refuse_taken_source(tx: Transaction, document_id: str, source: str) -> None:
    """The constraint would refuse it too, but only after new tags were registered."""
    if await tx.first(sql.other_with_source, id=document_id, source=source):
        raise source_taken(source)
