"""What an export holds of voice, and how an import joins what is here.

An export of one profile takes the registers that name it, and the groups and atoms that they apply.
Several such exports may share a register or a group, so these grow, though never by what was taken from them here.
"""

from typing import Any

from recalld.v1.atoms_pb2 import AddAtomGroupRequest, AddVoiceAtomRequest
from recalld.v1.registers_pb2 import AddRegisterRequest
from recalld_core.contract import limit_of
from recalld_core.queries import Queries
from recalld_core.text import caseless
from recalld_core.transfer.archive import Archive, Table
from recalld_voice.groups import check_exemplars
from recalld_voice.store import WRITE_LOCK

sql = Queries(__name__)

_REGISTERS = "SELECT register_id FROM register_profiles WHERE account_id = :account AND profile_id = :scope"
_GROUPS = f"""
    WITH RECURSIVE applied AS (
        SELECT group_id AS id FROM registers WHERE account_id = :account AND id IN ({_REGISTERS})
        UNION SELECT parent_id FROM group_parents JOIN applied ON group_id = applied.id WHERE account_id = :account
    )
    SELECT id FROM applied
"""
_ATOMS = f"SELECT atom_id FROM atom_bindings WHERE account_id = :account AND group_id IN ({_GROUPS})"
_ALIKE = ("slug", "group_id", "is_global", "direction", "audience_id", "act", "language", "situation", "model")
_MOST = {
    "parents": limit_of(AddAtomGroupRequest, "parents"),
    "groups": limit_of(AddVoiceAtomRequest, "groups"),
    "profiles": limit_of(AddRegisterRequest, "profiles"),
}


def _name_key(row: dict[str, Any]) -> dict[str, str]:
    return {"name_key": caseless(row["name"])}


def _check_group(row: dict[str, Any]) -> dict[str, str]:
    check_exemplars(row["exemplars"])
    return _name_key(row)


ARCHIVE = Archive(
    tables=[
        Table(
            "atom_groups",
            "group",
            in_profile=f"id IN ({_GROUPS})",
            same="old.slug = new.slug OR old.name_key = new.name_key",
            check=_check_group,
            written_by=AddAtomGroupRequest,
        ),
        Table("group_parents", parent=("group_id", "atom_groups")),
        Table(
            "atoms",
            "atom",
            in_profile=f"id IN ({_ATOMS})",
            same="md5(old.text) = md5(new.text)",
            written_by=AddVoiceAtomRequest,
        ),
        Table("atom_bindings", parent=("group_id", "atom_groups"), grows=True, prepare=[sql.drop_former_bindings]),
        Table(
            "registers",
            "register",
            in_profile=f"id IN ({_REGISTERS})",
            same=" AND ".join(f"old.{column} = new.{column}" for column in _ALIKE),
            check=_name_key,
            tasks=["holds"],
            queued="audience_id <> ''",
            written_by=AddRegisterRequest,
        ),
        Table("register_profiles", parent=("register_id", "registers"), grows=True, prepare=[sql.drop_former_profiles]),
    ],
    left_out=["former_bindings", "former_profiles"],
    lock=WRITE_LOCK,
    faults={
        "The group includes itself, through its parents.": sql.cycles,
        "The atom is in no group.": sql.loose_atoms,
        f"The group would have over {_MOST['parents']} parents.": sql.too_many_parents,
        f"The atom would be in over {_MOST['groups']} groups.": sql.too_many_groups,
        f"The register would name over {_MOST['profiles']} profiles.": sql.too_many_profiles,
    },
    fault_values=_MOST,
)
