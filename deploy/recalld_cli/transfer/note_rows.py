"""Turn another tool's notes into the rows of an export, so that they are imported as one is.

Ids follow from the texts, so that a second import finds its records there, even once they are edited or retired.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from recalld_cli.transfer.foreign import Note
from recalld_core.ids import derived_id
from recalld_core.text import caseless

# Where in the file it comes from, then its table and columns.
PlacedRow = tuple[str, tuple[str, dict[str, Any]]]

_UNDATED = datetime.max.replace(tzinfo=UTC)


def rows_of(notes: Sequence[Note], profile_id: str, profile_name: str) -> Iterator[PlacedRow]:
    yield "its profile", ("profiles.profiles", {"id": profile_id, "name": profile_name, "name_key": ""})
    rows: dict[object, PlacedRow] = {}

    def add(note: Note, key: object, table: str, **columns: Any) -> None:
        rows.setdefault(key, (note.place, (table, {"profile_id": profile_id, **columns})))

    def fact_id(note: Note) -> str:
        return derived_id("fact", profile_id, note.content, note.state)

    notes = _pooled(sorted(notes, key=lambda note: note.times.get("created_at", _UNDATED)))
    entities = {note.entity: fact_id(note) for note in notes if note.entity is not None}
    for note in notes:
        tags = {derived_id("tag", profile_id, caseless(name)): name for name in note.tags}
        for tag_id, name in tags.items():
            add(note, tag_id, "profiles.tags", id=tag_id, name=name, name_key="")
        times = {column: moment.isoformat() for column, moment in note.times.items()}
        about = {"kind": note.kind, "status": "verified", "state": note.state, "standalone": True, **times}
        add(note, fact_id(note), "memory.facts", id=fact_id(note), content=note.content, tag_ids=list(tags), **about)
        if note.link:
            source, kind, target = note.link
            ends = (fact_id(note) if source is None else entities.get(source), entities.get(target))
            if all(ends) and ends[0] != ends[1]:
                add(note, (ends, kind), "recall.links", from_id=ends[0], to_id=ends[1], type=kind)
    yield from rows.values()


def _pooled(notes: Sequence[Note]) -> list[Note]:
    """Notes of one text become one fact, so the first gets the tags of all, the last update and the longest life."""
    twins: dict[tuple[str, str], list[Note]] = {}
    for note in notes:
        twins.setdefault((note.content, note.state), []).append(note)
    pooled = []
    for group in twins.values():
        times = {column: moment for column, moment in group[0].times.items() if column == "created_at"}
        if updates := [note.times["updated_at"] for note in group if "updated_at" in note.times]:
            times["updated_at"] = max(updates)
        if all("expires_at" in note.times for note in group):
            times["expires_at"] = max(note.times["expires_at"] for note in group)
        tags = list(dict.fromkeys(tag for note in group for tag in note.tags))
        pooled += [replace(group[0], tags=tags, times=times), *group[1:]]
    return pooled
