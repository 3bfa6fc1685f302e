"""Small forms of users' text: keys to match by, slugs and one-line summaries."""

import difflib
import itertools
import re
import unicodedata
from collections.abc import Container, Iterable

# For a character class: the vowel marks of Hebrew, Arabic and South Asian scripts, which `\w` leaves out.
VOWEL_MARKS = (
    "\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
    "\u0e31-\u0e3a\u0e47-\u0e4e\u0eb1-\u0ecd\u102b-\u103e\u17b6-\u17d3"
)
# Only these are accents. The marks of other scripts, such as Japanese and Hindi, tell words apart.
_ACCENTS = re.compile("[\u0300-\u036f]")
_STROKED_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "œ": "oe", "æ": "ae"})


def caseless(text: str) -> str:
    """The key by which names match whatever their case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def folded(text: str) -> str:
    """The key by which names match whatever their case, spacing and accents."""
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", caseless(text)))
    return unicodedata.normalize("NFC", bare).translate(_STROKED_LETTERS)


def slugify(text: str, limit: int = 48) -> str:
    return re.sub(rf"(?:[^\w{VOWEL_MARKS}]|_)+", "-", folded(text[: limit * 4])).strip("-")[:limit].rstrip("-")


def free_slug(stem: str, taken: Container[str]) -> str:
    """The first of `stem`, `stem-2`, `stem-3`… that is not taken."""
    slugs = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(slug for slug in slugs if slug not in taken)


def one_line(text: str, limit: int = 160) -> str:
    line = " ".join(text.split(maxsplit=limit))
    return line if len(line) <= limit else f"{line[: limit - 1].rstrip()}…"


def nearest(name: str, choices: Iterable[str], count: int = 3) -> list[str]:
    """The choices most like a mistyped name, best first."""
    by_key = {folded(choice): choice for choice in choices}
    return [by_key[key] for key in difflib.get_close_matches(folded(name[:200]), by_key, count, cutoff=0)]
