"""Which atoms and exemplars apply to a message, and in what order."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import orjson

from recalld_core.database import Querier, Row
from recalld_core.queries import Queries
from recalld_voice.dials import Dials

sql = Queries(__name__)


class Atom(NamedTuple):
    id: str
    text: str
    # The slug of the first group that brings it.
    group: str


@dataclass(frozen=True, kw_only=True, slots=True)
class Voice:
    # The slugs of the groups that the matching registers apply.
    groups: list[str]
    atoms: list[Atom]
    exemplars: list[str]
    # Those that would apply once confirmed, in the order to ask about them.
    unconfirmed: list[Atom]

    @property
    def version(self) -> str:
        content = [list(map(tuple, self.atoms)), self.exemplars]
        return hashlib.blake2b(orjson.dumps(content), digest_size=8).hexdigest()


async def covering_registers(db: Querier) -> list[Row]:
    return await db.all(sql.covering_registers)


async def resolve(db: Querier, registers: Sequence[Row], message: Dials) -> Voice:
    roots = _applied_groups(registers, message)
    reachable = {row["id"]: row for row in await db.all(sql.reachable_groups, ids=roots)} if roots else {}
    groups = list(_walk(roots, reachable))

    atoms: dict[str, Atom] = {}
    last_deflected: dict[str, float] = {}
    for group in groups:
        for atom_id, text, status, deflected_at in group["atoms"]:
            atoms.setdefault(atom_id, Atom(atom_id, text, group["slug"]))
            if status == "unverified":
                last_deflected[atom_id] = deflected_at or 0
    return Voice(
        groups=[reachable[root]["slug"] for root in roots if root in reachable],
        atoms=[atom for atom in atoms.values() if atom.id not in last_deflected],
        exemplars=list(dict.fromkeys(exemplar for group in groups for exemplar in group["exemplars"])),
        unconfirmed=[atoms[atom_id] for atom_id in sorted(last_deflected, key=last_deflected.__getitem__)],
    )


def _applied_groups(registers: Sequence[Row], message: Dials) -> list[str]:
    """The ids of the matching registers' groups, most specific first."""
    matching = sorted(
        (-dials.how_many_set, register["is_global"], register["seq"], register["group_id"])
        for register in registers
        if (dials := Dials.of(register)).cover(message)
    )
    return list(dict.fromkeys(register[-1] for register in matching))


def _walk(roots: Sequence[str], groups: Mapping[str, Row]) -> Iterator[Row]:
    """Each group once, followed by its parents in order, depth first."""
    unvisited, stack = dict(groups), list(reversed(roots))
    while stack:
        if group := unvisited.pop(stack.pop(), None):
            yield group
            stack += reversed(group["parent_ids"])
