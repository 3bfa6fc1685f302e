"""Which atoms and exemplars apply to a message, and in what order."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import orjson

from recalld.v1.voice_pb2 import ResolvedAtom
from recalld_core.database import Querier, Row
from recalld_core.queries import Queries
from recalld_voice.dials import Dials

sql = Queries(__name__)


@dataclass(frozen=True, kw_only=True, slots=True)
class Voice:
    # The slugs of the groups that the matching registers apply.
    groups: list[str]
    atoms: list[ResolvedAtom]
    exemplars: list[str]
    # Those that would apply once confirmed, in the order to ask about them.
    unconfirmed: list[ResolvedAtom]

    @property
    def version(self) -> str:
        content = [[(atom.id, atom.text, atom.group) for atom in self.atoms], self.exemplars]
        return hashlib.blake2b(orjson.dumps(content), digest_size=8).hexdigest()


async def covering_registers(db: Querier) -> list[Row]:
    return await db.all(sql.covering_registers)


async def resolve(db: Querier, registers: Sequence[Row], message: Dials) -> Voice:
    matching = sorted((register for register in registers if Dials.of(register).cover(message)), key=_precedence)
    roots = [register["group_id"] for register in matching]
    rows = await db.all(sql.reachable_groups, ids=roots) if roots else []
    groups = list(_walk(roots, {row["id"]: row for row in rows}))

    atoms: dict[str, ResolvedAtom] = {}
    last_deflected: dict[str, float] = {}
    for group in groups:
        for atom_id, text, status, deflected_at in group["atoms"]:
            atoms.setdefault(atom_id, ResolvedAtom(id=atom_id, text=text, group=group["slug"]))
            if status == "unverified":
                last_deflected[atom_id] = deflected_at or 0
    return Voice(
        groups=list(dict.fromkeys(register["group"] for register in matching)),
        atoms=[atom for atom in atoms.values() if atom.id not in last_deflected],
        exemplars=list(dict.fromkeys(exemplar for group in groups for exemplar in group["exemplars"])),
        unconfirmed=[atoms[atom_id] for atom_id in sorted(last_deflected, key=last_deflected.__getitem__)],
    )


def _precedence(register: Row) -> tuple[int, bool, int]:
    return -Dials.of(register).count, register["is_global"], register["seq"]


def _walk(roots: Sequence[str], groups: Mapping[str, Row]) -> Iterator[Row]:
    """Each group once, followed by its parents in order, depth first."""
    unvisited, stack = dict(groups), list(reversed(roots))
    while stack:
        if group := unvisited.pop(stack.pop(), None):
            yield group
            stack += reversed(group["parent_ids"])
