"""The tools on atoms: writing them, binding them to groups, and the user's answer on a guessed one."""

from collections.abc import Sequence
from typing import Any

from recalld.errors import Code, RecalldError, invalid, not_found, too_large
from recalld.v1 import atoms_pb2 as pb
from recalld_core.contract import limit_of
from recalld_core.database import Database, Row, Transaction
from recalld_core.ids import new_id, normal_id
from recalld_core.messages import from_row, updates, value_of
from recalld_core.paging import Page
from recalld_core.queries import Queries
from recalld_voice.store import find_group, group_ids, writing

sql = Queries(__name__)

_MAX_GROUPS = limit_of(pb.AddVoiceAtomRequest, "groups")


class Atoms:
    def __init__(self, database: Database) -> None:
        self._db = database

    async def add_voice_atom(self, request: pb.AddVoiceAtomRequest) -> pb.AddVoiceAtomResponse:
        text, status = request.text.strip(), value_of(request, "status") or "verified"
        async with writing(self._db) as tx:
            groups = await group_ids(tx, request.groups)
            if twin := await tx.first(sql.twin, text=text, group_ids=groups):
                # A guess never takes back what the user confirmed.
                given = {"status": status} if status == "verified" else {}
                return pb.AddVoiceAtomResponse(atom=await _edit(tx, twin, **given), created=False)
            atom = await tx.one(
                sql.add, id=new_id("atom"), text=text, facet=value_of(request, "facet") or "other", status=status
            )
            return pb.AddVoiceAtomResponse(atom=await _edit(tx, atom, groups=groups), created=True)

    async def update_voice_atom(self, request: pb.UpdateVoiceAtomRequest) -> pb.UpdateVoiceAtomResponse:
        given = updates(request, "text", "groups", "facet", "status")
        if "text" in given:
            given["text"] = given["text"].strip()
        async with writing(self._db) as tx:
            return pb.UpdateVoiceAtomResponse(atom=await _edit(tx, await _find(tx, request.id), **given))

    async def delete_voice_atom(self, request: pb.DeleteVoiceAtomRequest) -> pb.DeleteVoiceAtomResponse:
        async with writing(self._db) as tx:
            await tx.run(sql.delete, id=(await _find(tx, request.id))["id"])
        return pb.DeleteVoiceAtomResponse(deleted=True)

    async def bind_voice_atom(self, request: pb.BindVoiceAtomRequest) -> pb.BindVoiceAtomResponse:
        async with writing(self._db) as tx:
            atom = await _find(tx, request.id)
            return pb.BindVoiceAtomResponse(atom=await _edit(tx, atom, groups=[*atom["groups"], request.group]))

    async def unbind_voice_atom(self, request: pb.UnbindVoiceAtomRequest) -> pb.UnbindVoiceAtomResponse:
        async with writing(self._db) as tx:
            atom, group = await _find(tx, request.id), await find_group(tx, request.group)
            others = [slug for slug in atom["groups"] if slug != group["slug"]]
            return pb.UnbindVoiceAtomResponse(atom=await _edit(tx, atom, groups=others))

    async def list_voice_atoms(self, request: pb.ListVoiceAtomsRequest) -> pb.ListVoiceAtomsResponse:
        page, status = Page(request, start=0), value_of(request, "status")
        rows = await self._db.all(sql.list, status=status, after=page.after, limit=page.size)
        atoms, cursor = page.fill([from_row(pb.VoiceAtom, row) for row in rows], [row["seq"] for row in rows])
        [total] = await self._db.column(sql.count, status=status)
        return pb.ListVoiceAtomsResponse(atoms=atoms, total=total, next_cursor=cursor)

    async def resolve_voice_ask(self, request: pb.ResolveVoiceAskRequest) -> pb.ResolveVoiceAskResponse:
        outcome = value_of(request, "outcome")
        if (outcome == "rebound") != bool(request.groups):
            raise invalid("groups", "is required with the outcome `rebound`, and goes with no other.")
        async with writing(self._db) as tx:
            atom = await _find(tx, request.id)
            if outcome == "declined":
                if atom["status"] == "verified":
                    raise invalid("id", "names an atom that is confirmed already. Remove it with delete_voice_atom.")
                await tx.run(sql.delete, id=atom["id"])
                return pb.ResolveVoiceAskResponse(outcome=request.outcome)
            if outcome == "deflected":
                await tx.run(sql.deflect, id=atom["id"])
                return pb.ResolveVoiceAskResponse(outcome=request.outcome, atom=from_row(pb.VoiceAtom, atom))
            confirmed = await _edit(tx, atom, groups=request.groups or None, status="verified")
            return pb.ResolveVoiceAskResponse(outcome=request.outcome, atom=confirmed)


async def _find(tx: Transaction, reference: str) -> Row:
    atom = await tx.first(sql.find, id=normal_id(reference))
    if atom is None:
        raise not_found("voice atom", reference, "get_atom_group")
    return atom


async def _edit(tx: Transaction, atom: Row, *, groups: Sequence[str] | None = None, **given: Any) -> pb.VoiceAtom:
    if groups is not None:
        ids = await group_ids(tx, groups)
        if not ids:
            message = "An atom must stay in a group. Bind it to another first, or remove it with delete_voice_atom."
            raise RecalldError(Code.LAST_GROUP, message)
        if len(ids) > _MAX_GROUPS:
            raise too_large("groups", _MAX_GROUPS, "groups for one atom")
        await tx.run(sql.set_groups, id=atom["id"], group_ids=ids)
    if any(atom[name] != value for name, value in given.items()):
        await tx.run(sql.update, **dict(atom) | given)
    return from_row(pb.VoiceAtom, await _find(tx, atom["id"]))
