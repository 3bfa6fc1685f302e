"""One write to a document: what it changes inside a transaction, and what follows the commit."""

from collections.abc import Sequence
from typing import Any

from recalld.errors import Code, RecalldError, quoted
from recalld_core.database import Row, Transaction, on_violation
from recalld_core.limits import MAX_RESULT_CHARACTERS
from recalld_core.queries import Queries
from recalld_core.wire import dumps, to_wire
from recalld_knowledge.derived import Entries, fitting
from recalld_knowledge.sections import Section
from recalld_knowledge.store import Store

sql = Queries(__name__)

# Up to this many sections are embedded before the call returns: about a second's work.
_EMBEDDED_AT_ONCE = 32
_ROWS_PER_STATEMENT = 500
# The rest is for the other keys, and notes that the gateway adds.
_ROOM = MAX_RESULT_CHARACTERS - 2000


class Revision:
    def __init__(self, store: Store, before: Row, entries: Entries | None) -> None:
        self._store = store
        self._before = self._after = before
        self._entries = entries
        self._facts_are_owed = False
        self._to_index: list[str] = []
        self._to_embed: list[str] = []

    async def write(self, tx: Transaction, columns: dict[str, Any], sections: Sequence[Section]) -> None:
        """Give the locked document these columns and, if they hold a new digest, these sections."""
        document_id = self._before["id"]
        changed = {name for name, value in columns.items() if value != self._before[name]}
        if changed:
            columns = dict(self._before) | columns
            with on_violation("source_is_free", source_taken(columns["source"])):
                self._after = await tx.one(sql.update, **columns)
        removed: list[str] = []
        if "digest" in changed:
            self._to_embed, removed = await _replace_sections(tx, document_id, sections)
        relabelled = changed & {"title", "tag_ids", "topic_ids", "profile_id"}
        touched = await tx.column(sql.searchable, id=document_id) if relabelled else self._to_embed
        if "title" in changed:
            self._to_embed = touched
        self._to_index = [*touched, *removed]
        await self._store.keywords.add(tx, self._to_index)
        await self._store.embedding.add(tx, self._to_embed, background=len(self._to_embed) > _EMBEDDED_AT_ONCE)
        if self._is_filed:
            await self._store.filing.add(tx, [document_id])
        self._facts_are_owed = self._entries is not None or "profile_id" in changed
        if self._facts_are_owed:
            await self._store.facts.owe(tx, document_id, self._entries)

    async def deliver(self) -> dict[str, Any]:
        """Tell the other services, after the commit, and give the fields of the response."""
        store, document_id = self._store, self._after["id"]
        # Before the slower steps, so that the outbox's worker does not take the answer that the caller wants.
        results = await store.facts.settle(document_id, self._entries) if self._facts_are_owed else ()
        if self._is_filed:
            await store.filing.flush([document_id])
        if len(self._to_embed) > _EMBEDDED_AT_ONCE:
            with store.keywords.paused(), store.embedding.paused():
                indexed = await store.keywords.flush(self._to_index)
        else:
            indexed = await store.keywords.flush(self._to_index) and await store.embedding.flush(self._to_embed)

        document = await store.show_one(self._after)
        summaries = await store.filing.summaries(document.topic_ids)
        shown = fitting(results or (), _ROOM - len(dumps([to_wire(part) for part in (document, *summaries)])))
        return {
            "document": document,
            "changed": self._after is not self._before,
            "derived_facts": shown,
            "derived_facts_omitted": len(results or ()) - len(shown) or None,
            "facts_pending": results is None or None,
            "indexed": indexed,
            "topic_summaries": summaries,
        }

    @property
    def _is_filed(self) -> bool:
        return self._after is not self._before and bool(self._after["topic_ids"])


def source_taken(source: str) -> RecalldError:
    message = f"Another document in that profile has the source {quoted(source)}. Delete it, or pass another `source`."
    return RecalldError(Code.ALREADY_EXISTS, message)


async def _replace_sections(tx: Transaction, document_id: str, new: Sequence[Section]) -> tuple[list[str], list[str]]:
    """The ids of the sections that have new text for the index, and of those that leave it."""
    old = {row["id"]: row["indexed_path"] for row in await tx.all(sql.indexed_paths, id=document_id)}
    kept: dict[str, str | None] = {}
    for first in range(0, len(new), _ROWS_PER_STATEMENT):
        batch = new[first : first + _ROWS_PER_STATEMENT]
        ids = [section.id_in(document_id) for section in batch]
        columns = dict(zip(Section._fields, zip(*batch, strict=True), strict=True))
        await tx.run(sql.put_sections, document_id=document_id, first=first, ids=ids, **columns)
        kept.update(zip(ids, (section.path if section.searchable else None for section in batch), strict=True))
    await tx.run(sql.remove_sections, ids=old.keys() - kept.keys())
    fresh = [key for key, path in kept.items() if path is not None and path != old.get(key)]
    return fresh, [key for key, path in old.items() if path is not None and kept.get(key) is None]
