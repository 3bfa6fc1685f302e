"""The tools on atom groups."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from recalld.errors import Code, RecalldError, quoted, too_large
from recalld.v1 import atoms_pb2 as pb
from recalld.v1.registers_pb2 import VoiceRegister
from recalld_core.database import Database, Row, Transaction
from recalld_core.ids import new_id
from recalld_core.messages import from_row, updates, value_of
from recalld_core.paging import MAX_LIMIT, Page, count_fitting
from recalld_core.peers import Peers
from recalld_core.queries import Queries
from recalld_core.wire import dumps, to_json
from recalld_voice.display import show_registers
from recalld_voice.naming import free_names
from recalld_voice.store import find_group, group_ids, writing

sql = Queries(__name__)

_FIELDS = ("name", "slug", "description", "parents", "exemplars")
# With these bounds a group always fits in one result, with its registers or with at least one atom.
_MAX_EXEMPLAR_CHARACTERS = 16_000
_MAX_GROUP_CHARACTERS = 34_000
_HOLDERS = {
    "registers": "These registers apply it: {}. Change or delete them first.",
    "groups": "These groups include it: {}. Take it out of their `parents` first.",
    "atoms": "These atoms are in no other group: {}. Bind them elsewhere, or delete them.",
}


class Groups:
    def __init__(self, database: Database, peers: Peers) -> None:
        self._db = database
        self._peers = peers

    async def add_atom_group(self, request: pb.AddAtomGroupRequest) -> pb.AddAtomGroupResponse:
        async with writing(self._db) as tx:
            group = await _save(tx, {"id": new_id("group")} | {name: value_of(request, name) for name in _FIELDS})
        return pb.AddAtomGroupResponse(group=from_row(pb.AtomGroup, group))

    async def get_atom_group(self, request: pb.GetAtomGroupRequest) -> pb.GetAtomGroupResponse:
        page = Page(request, start=0, default_limit=MAX_LIMIT)
        group = from_row(pb.AtomGroupWithAtoms, await find_group(self._db, request.group))
        rows = await self._db.all(sql.atoms, id=group.id, after=page.after, limit=page.size)
        atoms, cursor = page.fill(
            [from_row(pb.VoiceAtom, row) for row in rows], [row["seq"] for row in rows], beside=group
        )
        group.atoms.extend(atoms)
        return pb.GetAtomGroupResponse(group=group, next_cursor=cursor)

    async def list_atom_groups(self, request: pb.ListAtomGroupsRequest) -> pb.ListAtomGroupsResponse:
        page = Page(request, start=0)
        rows = await self._db.all(sql.list, after=page.after, limit=page.size)
        applying = await self._db.all(sql.registers, ids=[row["id"] for row in rows])
        registers = defaultdict(list)
        for row, register in zip(applying, await show_registers(self._peers, applying), strict=True):
            registers[row["group_id"]].append(register)
        groups, cursor = page.fill(
            [_with_registers(row, registers[row["id"]]) for row in rows], [row["seq"] for row in rows]
        )
        return pb.ListAtomGroupsResponse(groups=groups, next_cursor=cursor)

    async def update_atom_group(self, request: pb.UpdateAtomGroupRequest) -> pb.UpdateAtomGroupResponse:
        async with writing(self._db) as tx:
            group = await _save(tx, dict(await find_group(tx, request.group)) | updates(request, *_FIELDS))
        return pb.UpdateAtomGroupResponse(group=from_row(pb.AtomGroup, group))

    async def delete_atom_group(self, request: pb.DeleteAtomGroupRequest) -> pb.DeleteAtomGroupResponse:
        async with writing(self._db) as tx:
            group = await find_group(tx, request.group)
            holders = {kind: names for kind, names in (await tx.one(sql.holders, id=group["id"])).items() if names}
            if holders:
                reasons = " ".join(_HOLDERS[kind].format(", ".join(names)) for kind, names in holders.items())
                raise RecalldError(Code.IN_USE, f"The group {quoted(group['slug'])} is in use. {reasons}", **holders)
            await tx.run(sql.delete, id=group["id"])
        return pb.DeleteAtomGroupResponse(deleted=True)


def check_exemplars(exemplars: Sequence[str]) -> None:
    if sum(len(dumps(exemplar)) - len('""') for exemplar in exemplars) > _MAX_EXEMPLAR_CHARACTERS:
        raise too_large("exemplars", _MAX_EXEMPLAR_CHARACTERS, "characters in all")


async def _save(tx: Transaction, values: Mapping[str, Any]) -> Row:
    check_exemplars(values["exemplars"])
    parent_ids = await group_ids(tx, values["parents"])
    if looping := await tx.first(sql.parent_that_leads_back, id=values["id"], parent_ids=parent_ids):
        message = f"The group would include itself through {quoted(looping['slug'])}. Leave that out of `parents`."
        raise RecalldError(Code.CYCLE, message, parent=looping["slug"])
    rivals = partial(tx.all, sql.rivals, id=values["id"])
    names = await free_names(values["name"], values["slug"], rivals=rivals, fallback="group")
    await tx.run(sql.save, **{**values, **names})
    await tx.run(sql.set_parents, id=values["id"], parent_ids=parent_ids)
    return await find_group(tx, values["id"])


def _with_registers(row: Row, registers: Sequence[VoiceRegister]) -> pb.AtomGroupWithRegisters:
    group = from_row(pb.AtomGroupWithRegisters, row)
    fitting = count_fitting(registers, _MAX_GROUP_CHARACTERS - len(to_json(group)))
    group.registers.extend(registers[:fitting])
    if fitting < len(registers):
        group.more_registers = len(registers) - fitting
    return group
