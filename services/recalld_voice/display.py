"""Registers as results show them. They hold ids, so a contact's or profile's name is always the present one."""

from collections.abc import Mapping, Sequence

from recalld.v1.contacts_pb2 import NameContactsRequest
from recalld.v1.profiles_pb2 import NameProfilesRequest
from recalld.v1.registers_pb2 import VoiceRegister
from recalld_core.caller import caller
from recalld_core.database import Row
from recalld_core.messages import from_row
from recalld_core.peers import Peers


async def show_registers(peers: Peers, registers: Sequence[Row]) -> list[VoiceRegister]:
    audiences = await audience_names(peers, registers)
    profiles = await _profile_names(peers, {key for register in registers for key in register["profile_ids"]})
    return [
        from_row(
            VoiceRegister,
            register,
            # Were a contact ever gone, its register would show the id and match no one.
            audience=audiences.get(register["audience_id"], register["audience_id"]),
            profiles=sorted(profiles.get(key, key) for key in register["profile_ids"]),
        )
        for register in registers
    ]


async def audience_names(peers: Peers, registers: Sequence[Row]) -> Mapping[str, str]:
    ids = {register["audience_id"] for register in registers} - {""}
    return (await peers.memory.NameContacts(NameContactsRequest(ids=ids))).names if ids else {}


async def _profile_names(peers: Peers, ids: set[str]) -> dict[str, str]:
    names = {caller().profile_id: caller().profile_name}
    if others := ids - names.keys():
        found = await peers.profiles.NameProfiles(NameProfilesRequest(ids=others))
        names |= {profile.id: profile.name for profile in found.profiles}
    return names
