"""Tell what a person changed in a form from what it only showed, so that saving undoes nobody else's change.

Beside a field, `NAME.shown` holds the fingerprint of its stored value, or one for each row of a list. Before a text
with a carriage return, `NAME.breaks` lists its line breaks, since browsers send every one as CRLF.
"""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import mode
from typing import TypeVar

Row = TypeVar("Row")

_LETTERS = {"\r\n": "w", "\n": "n", "\r": "r"}
_BREAKS = {letter: line_break for line_break, letter in _LETTERS.items()}
_BREAK = re.compile("|".join(_LETTERS))


def fingerprint(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def is_edited(form: Mapping[str, str], name: str) -> bool:
    return name in form and form.get(f"{name}.shown") != fingerprint(form[name])


def are_edited(form: Mapping[str, str], name: str, sent: Sequence[object]) -> bool:
    return _shown(form, name) != [fingerprint(row) for row in sent]


def _shown(form: Mapping[str, str], name: str) -> list[str]:
    return form.get(f"{name}.shown", "").split()


def merged(form: Mapping[str, str], name: str, sent: Sequence[Row], stored: Sequence[Row]) -> list[Row]:
    """A list as it is stored now, less the rows that the person took out, and with those that they wrote."""
    shown = _shown(form, name)
    kept = [row for row in sent if row in stored or fingerprint(row) not in shown]
    return kept + [row for row in stored if row not in sent and fingerprint(row) not in shown]


def line_breaks(text: str) -> str:
    """A letter for each line break. Empty if all are LF."""
    return "".join(_LETTERS[found] for found in _BREAK.findall(text)) if "\r" in text else ""


def with_line_breaks(fields: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """A posted form's fields, each with the line breaks that it had before the browser saw it."""
    letters: dict[str, str] = {}
    for name, value in fields:
        if name.endswith(".breaks"):
            letters[name.removesuffix(".breaks")] = value
        else:
            yield name, _rejoined(_BREAK.split(value), letters.pop(name, ""))


def _rejoined(lines: list[str], letters: str) -> str:
    breaks = [_BREAKS.get(letter, "\n") for letter in letters]
    if len(breaks) == len(lines) - 1:
        return "".join(line + end for line, end in zip(lines, [*breaks, ""], strict=True))
    # Lines were added or removed, so all get the kind that most had.
    return ("\r\n" if breaks and mode(breaks) == "\r\n" else "\n").join(lines)
