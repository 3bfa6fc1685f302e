"""The tools on registers, which say when a group applies."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from recalld.errors import invalid, not_found
from recalld.v1 import registers_pb2 as pb
from recalld.v1.profiles_pb2 import ResolveProfileRequest
from recalld_core.caller import caller
from recalld_core.database import Database, Querier, Row, Transaction
from recalld_core.ids import new_id, normal_id
from recalld_core.messages import updates, value_of
from recalld_core.paging import Page
from recalld_core.peers import Peers
from recalld_core.queries import Queries
from recalld_core.text import caseless
from recalld_voice.dials import DIALS, read_dials
from recalld_voice.display import show_registers
from recalld_voice.holds import Holds
from recalld_voice.naming import free_names
from recalld_voice.store import find_group, writing

sql = Queries(__name__)


class Registers:
    def __init__(self, database: Database, peers: Peers, holds: Holds) -> None:
        self._db = database
        self._peers = peers
        self._holds = holds

    async def add_register(self, request: pb.AddRegisterRequest) -> pb.AddRegisterResponse:
        register_id = new_id("register")
        dials = await read_dials(self._peers, {name: value_of(request, name) for name in DIALS})
        scope = await self._named_scope(request) or _current_profile()
        values = {"id": register_id, "group": request.group, "name": request.name, "slug": request.slug}
        async with self._holds.changing(register_id) if dials["audience_id"] else writing(self._db) as tx:
            register = await _save(tx, values | dials | scope)
            if register["audience_id"]:
                await self._holds.hold(register_id, [register["audience_id"]])
        return pb.AddRegisterResponse(register=await self._show(register))

    async def get_register(self, request: pb.GetRegisterRequest) -> pb.GetRegisterResponse:
        return pb.GetRegisterResponse(register=await self._show(await _find(self._db, request.id)))

    async def list_registers(self, request: pb.ListRegistersRequest) -> pb.ListRegistersResponse:
        page = Page(request, start=0)
        rows = await self._db.all(sql.list, after=page.after, limit=page.size)
        registers, cursor = page.fill(await show_registers(self._peers, rows), [row["seq"] for row in rows])
        return pb.ListRegistersResponse(registers=registers, next_cursor=cursor)

    async def update_register(self, request: pb.UpdateRegisterRequest) -> pb.UpdateRegisterResponse:
        register_id = (await _find(self._db, request.id))["id"]
        given = updates(request, "group", "name", "slug")
        given |= await read_dials(self._peers, updates(request, *DIALS))
        given |= await self._named_scope(request)
        async with self._holds.changing(register_id) if "audience_id" in given else writing(self._db) as tx:
            before = await _find(tx, register_id)
            narrowed = before["is_global"] and value_of(request, "is_global") is False
            register = await _save(tx, dict(before) | (_current_profile() if narrowed else {}) | given)
            if register["audience_id"] not in ("", before["audience_id"]):
                await self._holds.hold(register_id, [before["audience_id"], register["audience_id"]])
        return pb.UpdateRegisterResponse(register=await self._show(register))

    async def delete_register(self, request: pb.DeleteRegisterRequest) -> pb.DeleteRegisterResponse:
        async with writing(self._db) as tx:
            register = await _find(tx, request.id)
            await tx.run(sql.delete, id=register["id"])
            released = [register["id"]] if register["audience_id"] else []
            await self._holds.outbox.add(tx, released)
        await self._holds.outbox.flush(released)
        return pb.DeleteRegisterResponse(deleted=True)

    async def _named_scope(self, request: pb.AddRegisterRequest | pb.UpdateRegisterRequest) -> dict[str, Any]:
        """The scope that `global` or `profiles` gives. Empty if neither does."""
        if request.is_global and request.profiles:
            raise invalid("profiles", "cannot go with `global`, which covers all profiles. Give one of the two.")
        if not all(name.strip() for name in request.profiles):
            raise invalid("profiles", "must not hold a blank name.")
        ids = {(await self._peers.profiles.ResolveProfile(ResolveProfileRequest(name=n))).id for n in request.profiles}
        return {"is_global": request.is_global, "profile_ids": list(ids)} if request.is_global or ids else {}

    async def _show(self, register: Row) -> pb.VoiceRegister:
        return (await show_registers(self._peers, [register]))[0]


def _current_profile() -> dict[str, Any]:
    return {"is_global": False, "profile_ids": [caller().profile_id]}


async def _find(db: Querier, reference: str) -> Row:
    register = await db.first(sql.find, id=normal_id(reference), key=caseless(reference))
    if register is None:
        raise not_found("register", reference, "list_registers")
    return register


async def _save(tx: Transaction, values: Mapping[str, Any]) -> Row:
    if values["audience_id"] and values["profile_ids"] != [caller().profile_id]:
        problem = "names a contact of this profile, so the register must cover this profile alone."
        raise invalid("audience", problem)
    group = await find_group(tx, values["group"])
    rivals = partial(tx.all, sql.rivals, **values)
    names = await free_names(values["name"], values["slug"], rivals=rivals, fallback=group["slug"])
    await tx.run(sql.save, **{**values, **names, "group_id": group["id"]})
    await tx.run(sql.set_profiles, **values)
    return await tx.one(sql.saved, id=values["id"])
