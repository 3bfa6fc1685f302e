"""The tools on contacts: the user, colleagues and groups."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from recalld.errors import Code, RecalldError, invalid, not_found, quoted
from recalld.v1 import contacts_pb2 as pb
from recalld.v1.memory_pb2 import GetPersonaRequest, GetPersonaResponse
from recalld_core.database import Row, Transaction, on_violation
from recalld_core.ids import new_id, normal_id
from recalld_core.messages import from_row, updates, value_of
from recalld_core.paging import NEWEST, Page
from recalld_core.queries import Queries
from recalld_core.redaction import redact
from recalld_core.text import folded
from recalld_memory import subjects
from recalld_memory.change import LIVE_STATES
from recalld_memory.store import Store

sql = Queries(__name__)

# Scripts that put spaces between words, where a name must not be just part of a word.
_SPACED_LETTER = r"[0-9a-z\u00c0-\u052f]"


class Contacts:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._db = store.db

    async def get_persona(self, request: GetPersonaRequest) -> GetPersonaResponse:
        page = Page(request, start=NEWEST)
        contact = await subjects.find_contact(self._db, request.subject)
        rows = await self._db.all(
            sql.traits, id=contact["id"], is_self=contact["is_self"], after=page.after, limit=page.size
        )
        response = GetPersonaResponse(subject=await self._show_one(contact), summary=contact["summary"])
        traits, response.next_cursor = page.fill(
            await self._store.show(rows), [row["seq"] for row in rows], beside=response, spare="summary"
        )
        response.traits.extend(traits)
        return response

    async def list_contacts(self, request: pb.ListContactsRequest) -> pb.ListContactsResponse:
        page = Page(request, start=-1)
        rows = [] if request.cursor else [await subjects.find_contact(self._db, "")]
        rows += await self._db.all(sql.list, after=page.after, limit=page.size)
        contacts, cursor = page.fill(await self._show(rows), [row["seq"] for row in rows])
        return pb.ListContactsResponse(subjects=contacts, next_cursor=cursor)

    async def add_contact(self, request: pb.AddContactRequest) -> pb.AddContactResponse:
        # Before the first write, which would give a new folder its profile.
        _refuse_own_names([request.name, *request.aliases])
        summary, redacted = redact(request.summary)
        async with self._store.change() as change:
            contact = await change.tx.one(
                sql.add,
                id=new_id("contact"),
                name=request.name.strip(),
                kind=value_of(request, "kind") or "person",
                aliases=list(request.aliases),
                summary=summary,
            )
            await _claim_names(change.tx, contact)
        return pb.AddContactResponse(subject=from_row(pb.Contact, contact), redacted=redacted)

    async def update_contact(self, request: pb.UpdateContactRequest) -> pb.UpdateContactResponse:
        contact, redacted = await self._edit(request.subject, updates(request, "name", "kind", "aliases", "summary"))
        return pb.UpdateContactResponse(subject=await self._show_one(contact), redacted=redacted)

    async def update_persona_summary(self, request: pb.UpdatePersonaSummaryRequest) -> pb.UpdatePersonaSummaryResponse:
        contact, redacted = await self._edit(request.subject, {"summary": request.summary})
        return pb.UpdatePersonaSummaryResponse(
            subject=await self._show_one(contact),
            summary=contact["summary"],
            persona_summary=subjects.persona_summary(contact),
            redacted=redacted,
        )

    async def delete_contact(self, request: pb.DeleteContactRequest) -> pb.DeleteContactResponse:
        async with self._store.change() as change:
            contact = await subjects.find_contact(change.tx, request.subject)
            await _delete(change.tx, contact, "subject")
            traits = await change.tx.all(sql.all_traits, id=contact["id"])
            retired = await change.set_state([fact for fact in traits if fact["state"] in LIVE_STATES], "retired")
        return pb.DeleteContactResponse(retired_traits=len(retired), indexed=change.indexed)

    async def erase_contact(self, request: pb.EraseContactRequest) -> pb.EraseContactResponse:
        async with self._store.change() as change:
            contact = await subjects.lookup_contact(change.tx, request.id)
            traits = await change.tx.all(sql.all_traits, id=contact["id"] if contact else normal_id(request.id))
            if contact:
                await _delete(change.tx, contact, "id")
            elif not traits:
                raise not_found("contact", request.id, "list_persona_subjects")
            await change.erase(traits)
        return pb.EraseContactResponse(erased_traits=len(traits), indexed=change.indexed)

    async def find_contact(self, request: pb.FindContactRequest) -> pb.FindContactResponse:
        contact = await subjects.find_contact(self._db, request.reference)
        return pb.FindContactResponse(contact=from_row(pb.Contact, contact))

    async def name_contacts(self, request: pb.NameContactsRequest) -> pb.NameContactsResponse:
        return pb.NameContactsResponse(names=await subjects.contact_names(self._db, request.ids))

    async def find_mentions(self, request: pb.FindMentionsRequest) -> pb.FindMentionsResponse:
        text = folded(request.text.replace("\0", " "))
        mentioned = {
            row["id"]: row
            for row in await self._db.all(sql.named_within, text=text)
            if re.search(rf"(?<!{_SPACED_LETTER}){re.escape(row['name_key'])}(?!{_SPACED_LETTER})", text)
        }
        return pb.FindMentionsResponse(contacts=await self._show(list(mentioned.values())) if mentioned else [])

    async def hold_contacts(self, request: pb.HoldContactsRequest) -> pb.HoldContactsResponse:
        gone = RecalldError(Code.CONTACT_NOT_FOUND, "The contact was deleted. Add it with add_persona_subject.")
        async with self._db.transaction() as tx:
            if subjects.own_contact_id() in request.contact_ids:
                await subjects.ensure_own_contact(tx)
            with on_violation("held_contact_exists", gone):
                await tx.run(sql.hold, holder=request.holder, ids=list(request.contact_ids))
        return pb.HoldContactsResponse()

    async def _edit(self, reference: str, given: dict[str, Any]) -> tuple[Row, list[str]]:
        """The contact after an edit, and the kinds of secret that its new summary held."""
        summary, redacted = redact(given.get("summary", ""))
        if "name" in given:
            given["name"] = given["name"].strip()
        if "summary" in given:
            given |= {"summary": summary, "changes_since_summary": 0}
        async with self._store.change() as change:
            contact = await subjects.find_contact(change.tx, reference)
            if contact["is_self"]:
                if given.get("kind") == "group":
                    raise invalid("kind", "must stay `person` for the user's own contact.")
                await subjects.ensure_own_contact(change.tx)
            contact = await change.tx.one(sql.update, **dict(contact) | given)
            await _claim_names(change.tx, contact)
        return contact, redacted

    async def _show(self, rows: Sequence[Row]) -> list[pb.Contact]:
        counted = await self._db.all(
            sql.trait_counts, ids=[row["id"] for row in rows], own_id=subjects.own_contact_id()
        )
        counts = {row["id"]: row["count"] for row in counted}
        return [from_row(pb.Contact, row, trait_count=counts.get(row["id"], 0)) for row in rows]

    async def _show_one(self, row: Row) -> pb.Contact:
        return (await self._show([row]))[0]


async def _delete(tx: Transaction, contact: Row, field: str) -> None:
    if contact["is_self"]:
        raise invalid(field, "names the user's own contact, which cannot be deleted.")
    holders = await tx.column(sql.holders, id=contact["id"])
    message = f"A voice register names this contact: {', '.join(holders)}. Change or delete it first."
    with on_violation("held_contact_exists", RecalldError(Code.IN_USE, message, registers=holders)):
        await tx.run(sql.delete, id=contact["id"])


def _refuse_own_names(names: Iterable[str]) -> None:
    for name in names:
        if folded(name) in subjects.OWN_NAME_KEYS:
            raise RecalldError(Code.ALREADY_EXISTS, f"{quoted(name)} always means the user. Choose another name.")


async def _claim_names(tx: Transaction, contact: Row) -> None:
    names = {folded(name): name for name in (contact["name"], *contact["aliases"])}
    if not contact["is_self"]:
        _refuse_own_names(names.values())
    await tx.run(sql.forget_names, id=contact["id"])
    if taken := names.keys() - set(await tx.column(sql.claim_names, id=contact["id"], name_keys=list(names))):
        message = f"Another contact goes by {quoted(names[min(taken)])}. Use that one, or choose another name."
        raise RecalldError(Code.ALREADY_EXISTS, message)
