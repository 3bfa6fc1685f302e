"""Read other tools' files: the reference MCP memory server's, and Mem0's."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time
from typing import Any

from recalld_cli.terminal import CommandError
from recalld_core.redaction import redact
from recalld_core.text import slugify

# A JSON value, after where it stands in the file.
Entry = tuple[str, Any]

_MAX_FACT_CHARACTERS = 8000
_SPACE = re.compile(r"\s*")
_STATES = {"active": "active", "paused": "archived", "archived": "archived", "deleted": "retired"}
_UNKNOWN = (
    "It is neither an entity or relation of the MCP memory server, nor a Mem0 memory, nor the start of a recalld"
    " export. From Mem0, save what `get_all` returns: an export to a schema of your own cannot be read."
)


@dataclass(kw_only=True, slots=True)
class Note:
    """A fact to be."""

    place: str
    content: str
    kind: str = "fact"
    state: str = "active"
    tags: list[str] = field(default_factory=list)
    times: dict[str, datetime] = field(default_factory=dict)
    # The name of the entity that it stands for.
    entity: str | None = None
    # From one entity, or from this note if that is None, by a type to another entity.
    link: tuple[str | None, str, str] | None = None
    # Mem0's `user_id`.
    user: str = ""


def read_foreign(data: bytes) -> tuple[list[Note], list[str]]:
    """The file's notes, with secrets masked, and remarks for the user."""
    try:
        text = data.decode()
    except UnicodeError:
        raise CommandError("The file is not UTF-8 text. Unpack it, or convert it with iconv, and try again.") from None
    notes, remarks = [], []
    for place, value in _values(text):
        if isinstance(value, dict) and value.get("next"):
            remarks = [
                "Mem0 gave this file a `next` page. If you have not saved that one too, some memories are missing."
            ]
        notes += [note for entry in _entries(place, value) for note in _notes(*entry)]
    if not notes:
        raise CommandError("The file holds no memories.")
    several_users = len({note.user for note in notes} - {""}) > 1
    masked = [kind for note in notes for kind in _finish(note, named=several_users)]
    if masked:
        remarks.append(f"Masked before they were stored: {', '.join(dict.fromkeys(masked))}.")
    return notes, remarks


def _values(text: str) -> Iterator[Entry]:
    """Each JSON value in turn, so that one document and JSON Lines are read alike."""
    decoder, line, start, end = json.JSONDecoder(), 1, 0, 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        line += text.count("\n", start, space.end())
        start = space.end()
        try:
            value, end = decoder.raw_decode(text, start)
            json.dumps(value, ensure_ascii=False).encode()
        except UnicodeError:
            raise CommandError(f"line {line}: It holds half of a surrogate pair, which is not valid Unicode.") from None
        except json.JSONDecodeError as error:
            where = f"line {error.lineno}" + (f", in what starts at line {line}" if error.lineno != line else "")
            raise CommandError(f"{where}: It is not JSON, or is cut short ({error.msg}).") from None
        except (RecursionError, ValueError):
            raise CommandError(f"line {line}: It is nested too deeply, or has too long a number.") from None
        yield f"line {line}", value


def _entries(place: str, value: Any) -> Iterator[Entry]:
    """The items of a list, or of the lists that a response wraps them in."""
    lists = {"the list": value} if isinstance(value, list) else {}
    if isinstance(value, dict):
        names = ("results", "memories", "entities", "relations")
        lists = {name: value[name] for name in names if isinstance(value.get(name), list)}
    if not lists:
        yield place, value
    for name, items in lists.items():
        yield from ((f"{place}, item {number} of {name}", item) for number, item in enumerate(items, start=1))


def _notes(place: str, entry: Any) -> list[Note]:
    match entry:
        case {"name": str(name), "entityType": str(kind), "observations": list(observations)}:
            if not all(isinstance(text, str) for text in observations):
                raise CommandError(f"{place}: `observations` must be a list of strings.")
            label = f"{name} ({kind})" if kind.strip() else name
            return [Note(place=place, content=label, kind="entity", tags=[kind], entity=name)] + [
                Note(place=place, content=f"{name}: {text}", tags=[kind], link=(None, "about", name))
                for text in observations
                if text.strip()
            ]
        case {"from": str(source), "to": str(target), "relationType": str(relation)} | {
            "source": str(source),
            "target": str(target),
            "relationship": str(relation),
        }:
            link = (source, slugify(redact(relation)[0]).replace("-", "_") or "related_to", target)
            return [Note(place=place, content=f"{source} {redact(relation)[0].replace('_', ' ')} {target}", link=link)]
        case {"memory": str(content)} | {"content": str(content), "id": _, "state": _}:
            return [_memory(place, content, entry)]
        case {"type": "entity"}:
            raise CommandError(f"{place}: An entity needs `name`, `entityType` and a list of `observations`.")
        case {"type": "relation"}:
            raise CommandError(f"{place}: A relation needs `from`, `to` and `relationType`.")
    raise CommandError(f"{place}: {_UNKNOWN}")


def _memory(place: str, content: str, entry: dict[str, Any]) -> Note:
    # Mem0's TypeScript client has the same keys in camel case.
    given = {name.replace("_", "").lower(): value for name, value in entry.items() if value}
    categories = given.get("categories", [])
    if not (isinstance(categories, list) and all(isinstance(name, str) for name in categories)):
        raise CommandError(f"{place}: `categories` must be a list of strings.")
    state = _STATES.get(str(given.get("state", "active")).lower())
    if state is None:
        raise CommandError(f"{place}: `state` must be one of: {', '.join(_STATES)}.")
    columns = {"createdat": "created_at", "updatedat": "updated_at", "expirationdate": "expires_at"}
    times = {column: _time(place, given[name], column) for name, column in columns.items() if name in given}
    if "created_at" in times:
        times.setdefault("updated_at", times["created_at"])
    return Note(
        place=place, content=content, state=state, tags=categories, times=times, user=str(given.get("userid", ""))
    )


def _time(place: str, value: Any, column: str) -> datetime:
    try:
        if column == "expires_at" and len(value) == len("2027-01-31"):
            return datetime.combine(date.fromisoformat(value), time.max, UTC)
        moment = datetime.fromisoformat(value)
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (TypeError, ValueError, OverflowError):
        raise CommandError(f"{place}: {json.dumps(value)[:80]} is not a time such as 2027-01-31T09:00:00Z.") from None


def _finish(note: Note, *, named: bool) -> list[str]:
    """Check a note and mask its secrets, whose kinds it gives. Among several users' notes, each is `named`."""
    if not note.content.strip() or "\0" in "".join([note.content, note.user, *note.tags]):
        raise CommandError(f"{note.place}: Its text is blank, or holds the NUL character.")
    texts = [f"{note.user}: {note.content}" if named and note.user else note.content, *note.tags]
    if len(texts[0]) > _MAX_FACT_CHARACTERS:
        raise CommandError(f"{note.place}: A text is over the limit of {_MAX_FACT_CHARACTERS:,} characters. Split it.")
    masked = [redact(text.strip()) for text in texts]
    note.content, *tags = (text for text, _ in masked)
    note.tags = [tag[:100] for tag in tags if tag]
    return [kind for _, kinds in masked for kind in kinds]
