"""Filters for templates. Each escapes the text that it is given, or returns plain text for Jinja to escape."""

import csv
import difflib
import io
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

import orjson
from markupsafe import Markup, escape

from recalld_core.ids import type_of
from recalld_gateway.approval.wording import revealed
from recalld_gateway.dashboard.edits import fingerprint, is_edited, line_breaks
from recalld_gateway.dashboard.refusals import for_people

_UNITS = (("year", 365 * 86400), ("month", 30 * 86400), ("day", 86400), ("hour", 3600), ("minute", 60))
# A word, or one character of a script that has no spaces, with the blanks after it.
_TOKEN = re.compile(r"(?:[^\W\u3040-\u9fff]+|.)\s*", re.DOTALL)
_COLOUR = re.compile(r"#[0-9a-fA-F]{3,8}|[a-zA-Z]+")
_RECORD_PAGES = {
    "fact": "memory",
    "contact": "contacts",
    "rule": "rules",
    "doc": "knowledge",
    "topic": "topics",
    "action": "actions",
    "asset": "assets",
    "run": "runs",
}


def when(moment: datetime) -> Markup:
    """How long ago a UTC time was, with the exact time as a tooltip."""
    seconds = (datetime.now(UTC) - moment.replace(tzinfo=UTC)).total_seconds()
    span = next((counted(int(abs(seconds) // size), unit) for unit, size in _UNITS if abs(seconds) >= size), "")
    words = "just now" if not span else f"{span} ago" if seconds > 0 else f"in {span}"
    return Markup('<time datetime="{0:%Y-%m-%dT%H:%M:%SZ}" title="{0:%Y-%m-%d %H:%M} UTC">{1}</time>').format(
        moment, words
    )


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def label(name: str) -> str:
    return name.replace("_", " ").capitalize()


def with_code(message: str) -> Markup:
    """A message with its `code` set as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(message))))


def changes(new: str, old: str) -> Markup:
    """`new`, with the words that it took from `old` struck out, and those that it added marked."""
    before, after = _TOKEN.findall(old), _TOKEN.findall(new)
    matcher = difflib.SequenceMatcher(None, [word.strip() for word in before], [word.strip() for word in after])
    pieces = []
    for change, start, end, new_start, new_end in matcher.get_opcodes():
        removed, added = "".join(before[start:end]), "".join(after[new_start:new_end])
        if change == "equal":
            pieces.append(escape(added))
        else:
            pieces += [_marked(tag, text) for tag, text in (("del", removed), ("ins", added)) if text]
    return Markup().join(pieces)


def _marked(tag: str, text: str) -> Markup:
    words = text.rstrip()
    return Markup("<{0}>{1}</{0}>{2}").format(tag, words, text[len(words) :])


def json_text(value: Any, indented: bool = False) -> str:
    text = orjson.dumps(value).decode()
    if not indented:
        return text
    # Numbers keep their spelling only in the text as it was stored.
    parsed = orjson.loads(text)
    return orjson.dumps(parsed, option=orjson.OPT_INDENT_2).decode() if orjson.dumps(parsed).decode() == text else text


def commas(items: Iterable[str]) -> str:
    """A list as one field shows it. An item that holds a comma is quoted."""
    return ", ".join(map(_csv_cell, items))


def _csv_cell(item: str) -> str:
    cell = io.StringIO()
    csv.writer(cell).writerow([item])
    return cell.getvalue().removesuffix("\r\n")


def colour(name: str) -> str:
    return name if _COLOUR.fullmatch(name) else "gray"


def record_path(record_id: str) -> str:
    return f"{_RECORD_PAGES[type_of(record_id)]}/{record_id}"


FILTERS = {
    function.__name__: function
    for function in (
        when,
        counted,
        label,
        with_code,
        changes,
        json_text,
        commas,
        fingerprint,
        is_edited,
        line_breaks,
        colour,
        record_path,
        revealed,
        for_people,
    )
}
