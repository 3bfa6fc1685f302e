"""Split a document into sections that add up to it.

Run as a module, it does so for standard input, which keeps a long parse out of the service's process.
"""

import hashlib
import re
import sys
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import orjson

from recalld_core.ids import derived_id
from recalld_core.markdown import BOM, Heading, plain, structure_of
from recalld_core.redaction import redact
from recalld_core.text import one_line
from recalld_knowledge.cutting import WINDOW, cuts

MAX_SECTIONS = 100_000
_LONGEST_HEADING = 200
_NO_HEADING = Heading(0, 0, 0, "")


class Section(NamedTuple):
    # The same for as long as its text is, wherever it moves in the document.
    key: str
    start: int
    heading: str
    level: int
    path: str
    content: str
    searchable: bool

    def id_in(self, document_id: str) -> str:
        return derived_id("sec", document_id, self.key)


class Summary(NamedTuple):
    digest: str
    characters: int
    chunk_count: int
    redacted: list[str]


def prepare(content: str) -> tuple[Summary, list[Section]]:
    """Mask a document's secrets, and split it."""
    content, redacted = redact(content)
    sections = split(content)
    return Summary(hashlib.sha256(content.encode()).hexdigest(), len(content), len(sections), redacted), sections


def split(content: str) -> list[Section]:
    """The sections, or one more than MAX_SECTIONS of them. They are the same whatever the line ends."""
    text = plain(content)
    # Where, in the plain text, the original has one more character.
    extras = [-1] if content.startswith(BOM) else []
    extras += [found.start() - count for count, found in enumerate(re.finditer("\r\n", content), len(extras))]
    seen: Counter[str] = Counter()
    sections: list[Section] = []
    for start, end, heading, path, searchable in _chunks(text):
        digest = hashlib.blake2b(text[start:end].strip().encode(), digest_size=12).hexdigest()
        seen[digest] += 1
        first, last = (place and place + bisect_left(extras, place) for place in (start, end))
        key = f"{digest}{seen[digest]}"
        sections.append(Section(key, first, heading.text, heading.level, path, content[first:last], searchable))
        if len(sections) > MAX_SECTIONS:
            break
    return sections


def _chunks(text: str) -> Iterator[tuple[int, int, Heading, str, bool]]:
    _, body_start, headings, fences = structure_of(text)
    if not headings or text[body_start : headings[0].start].strip():
        headings.insert(0, _NO_HEADING)
    trail: list[Heading] = []
    start = 0
    for heading, following in pairwise([*headings, Heading(len(text), len(text), 0, "")]):
        heading = heading._replace(text=one_line(heading.text, _LONGEST_HEADING))
        trail = [*(above for above in trail if 0 < above.level < heading.level), heading]
        path = " > ".join(above.text for above in trail if above.text)
        end = following.start
        bare = not (text[start : heading.start] + text[heading.end : end]).strip()
        introduces = bare and following.level > heading.level and heading.end - heading.start <= _LONGEST_HEADING
        # Front matter joins the first chunk and, unless it is long, moves no cut.
        cut_from = body_start if start < body_start <= WINDOW else start
        for first, last in pairwise([start, *cuts(text, cut_from, end, fences), end]):
            yield first, last, heading, path, not introduces and bool(text[first:last].strip())
        start = end


def _main() -> None:
    summary, sections = prepare(sys.stdin.buffer.read().decode())
    sys.stdout.buffer.writelines(orjson.dumps(list(row)) + b"\n" for row in (summary, *sections))


if __name__ == "__main__":
    _main()
