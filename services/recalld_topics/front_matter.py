"""An asset's front matter. Clients drop a file whose YAML is invalid without a word, so it is mended here."""

import re
import sys
from functools import lru_cache
from typing import Any

import yaml

from recalld.errors import too_large
from recalld_core.text import one_line

MAX_CHARACTERS = 16_000
_KEY = re.compile(r"""["']?(\w[\w.-]{0,99})["']?[ \t]*:""")
# After the first entry has shown that this is no prose, a key may have spaces.
_LATER_KEY = re.compile(r"""["']?(\w[\w. -]{0,99}?)["']?[ \t]*:(?!\S)""")
_COMMENT = re.compile(r"\n#.*")
_FENCE = re.compile(r"^---[ \t]*$\n?", re.MULTILINE)
# Every session starts by asking for all of its assets, and YAML would be most of that cost.
_kept = lru_cache(maxsize=1024)


def split_front_matter(body: str) -> tuple[dict[str, str], str]:
    """Each top-level entry as valid YAML, by its key, and the text that follows them."""
    parts = _FENCE.split(body, maxsplit=2)
    if len(parts) < 3 or parts[0].strip():
        return {}, body
    entries: dict[str, list[str]] = {}
    lines, in_example, closes_examples = None, False, "</example>" in parts[1]
    for line in parts[1].split("\n"):
        key = None if in_example else _KEY.match(line) or (_LATER_KEY.match(line) if lines else None)
        # An agent's description often holds such blocks, unindented, with lines like `user: …` that are no keys.
        if closes_examples and "example>" in line:
            in_example = line.rfind("<example>") > line.rfind("</example>")
        if key:
            lines = entries[key[1]] = [line]
        elif lines:
            lines.append(line)
        elif line.strip() and not line.startswith("#"):
            return {}, body  # Prose between two horizontal rules.
    if not entries and parts[1].strip():
        return {}, body
    if len(parts[1]) > MAX_CHARACTERS:
        raise too_large("body", MAX_CHARACTERS, "characters of front matter")
    return {key: _mended(key, "\n".join(lines).rstrip() + "\n") for key, lines in entries.items()}, parts[2]


def own_description(body: str) -> str:
    """What a body says of itself: in its front matter, or else in its first line."""
    entries, text = split_front_matter(body)
    written = (_text_of(key, entry) for key, entry in entries.items() if key.lower() == "description")
    return next(filter(None, written), "") or one_line(text.lstrip("# \t\n").partition("\n")[0])


@_kept
def _text_of(key: str, entry: str) -> str:
    value = (_parsed(entry) or {}).get(key)
    if not isinstance(value, str):
        return ""
    # YAML reads JSON's escape of an emoji as two halves, and lets through what no text can hold.
    return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\0", " ").strip()


def with_front_matter(body: str, fields: dict[str, str]) -> str:
    """The body under valid front matter, in which `fields` replace its own name and description."""
    entries, text = split_front_matter(body)
    kept = [entry for key, entry in entries.items() if key.lower() not in ("name", "description")]
    return "".join(["---\n", *(_entry(key, value) for key, value in fields.items()), *kept, "---\n", text])


@_kept
def _mended(key: str, entry: str) -> str:
    """An entry as it was written if that is valid. Otherwise its value is text, as its author meant."""
    # Another must be able to follow it, which none can after a line of three dots.
    parsed = _parsed(f"{entry}next entry:\n")
    return entry if parsed and len(parsed) == 2 else _entry(key, _COMMENT.sub("", entry.partition(":")[2]))


def _parsed(entry: str) -> dict[Any, Any] | None:
    try:
        parsed = yaml.safe_load(entry)
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, OverflowError, RecursionError):
        # A tag such as `!!bool` on the wrong value raises one of Python's own errors.
        return None
    return parsed if isinstance(parsed, dict) else None


@_kept
def _entry(key: str, value: str) -> str:
    # On one line, since some clients read front matter line by line.
    return yaml.safe_dump({key: " ".join(value.split())}, allow_unicode=True, width=sys.maxsize)
