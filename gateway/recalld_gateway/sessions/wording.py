"""How text goes into a notice, so that what users stored can neither close it nor pass for a part of it."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

from recalld_core.caller import caller
from recalld_core.contract import tools
from recalld_core.text import one_line
from recalld_gateway.sessions.guards import ROOM

_UNSEEN = re.compile("[\x00-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ufeff\U000e0000-\U000e007f]")
# A closing tag, but not a shell's `< /srv/dump.sql`.
_TAG = re.compile(r"<(?=\s*/\s*[\w:-]*\s*(?:>|$)|\W*(?:recalld|system))", re.IGNORECASE)
_CALL = re.compile(r"\b(\w+)\((?=\s*\{)")
_UNSAFE_IN_JSON = re.compile("[<>()\x7f-\x9f\u2028\u2029]")


def plain(text: str, limit: int = 80) -> str:
    """Stored text, on one line, with no tag or cited call left in it."""
    line = _TAG.sub("&lt;", _UNSEEN.sub("", one_line(text, limit)))
    return _CALL.sub(lambda call: f"{call[1]} (" if call[1].endswith(tuple(tools())) else call[0], line)


def in_quotes(text: str, limit: int = 80) -> str:
    return json.dumps(plain(text, limit), ensure_ascii=False)


def as_json(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return _UNSAFE_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def cite(tool: str, **arguments: Any) -> str:
    """A call that works as it stands, in the caller's profile. Empty arguments are left out."""
    given = {"profile": caller().profile_name, **arguments}
    return f"{tool}({as_json({name: value for name, value in given.items() if value not in ('', [], None)})})"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], room: int) -> str:
    """As many names as fit, and the number of the rest."""
    shown: list[str] = []
    for name in names:
        room -= len(name) + 2
        if room < 0:
            break
        shown.append(name)
    rest = f" and {len(names) - len(shown)} more" if len(shown) < len(names) else ""
    return plain(", ".join(shown) + rest, ROOM)


def block(lines: Iterable[str]) -> str:
    """The parts bound their own sizes. Should they ever add up to too much, the last lines give way."""
    kept = list(lines)
    opening = f"<recalld profile={as_json(caller().profile_name)}>" if caller().profile_name else "<recalld>"
    while kept and len(text := "\n".join([opening, *kept, "</recalld>"])) > ROOM:
        kept.pop()
    return text if kept else ""
