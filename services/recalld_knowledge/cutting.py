"""Where to cut a long section.

Each choice rests on the text around the cut, and not on its distance from the section's start. So an
edit leaves the other cuts where they were, and their chunks need no new embedding.
"""

import re
import zlib
from bisect import bisect_right
from collections.abc import Iterator, Sequence

# About what the embedder reads at once, in characters of a language with spaces.
WINDOW = 1300
# A paragraph this long ends a chunk. Shorter ones, such as lead-ins, go with what follows.
_SUBSTANTIAL = 300
_SHORTEST = 200
_CONTEXT = 48

_PARAGRAPH_END = re.compile(r"\n(?:[ \t]*\n)+")
# From the best to the worst.
_LESSER_BREAKS = (
    re.compile(r"\n(?=\S)"),
    re.compile(r"\n"),
    re.compile(r"[.!?][\"')”»]?\s+|[。！？।؟]\s*"),
    re.compile(r"\s+|[，、；]"),
    re.compile(r"\W"),
)
# Each of these takes about two and a half times the tokens of a letter.
_DENSE = re.compile("[\u3040-\u9fff\uac00-\ud7af]")


def cuts(text: str, start: int, end: int, fences: Sequence[tuple[int, int]]) -> Iterator[int]:
    """The places, between `start` and `end`, at which further chunks begin."""
    while (limit := start + _reach(text, start)) < end:
        start = _next_cut(text, start, limit, end, fences)
        yield start


def _reach(text: str, start: int) -> int:
    sample = text[start : start + WINDOW]
    dense = 0 if sample.isascii() else len(_DENSE.findall(sample, 0, _SHORTEST))
    return int(WINDOW / (1 + 1.5 * dense / _SHORTEST))


def _next_cut(text: str, start: int, limit: int, end: int, fences: Sequence[tuple[int, int]]) -> int:
    ends = [found.end() for found in _PARAGRAPH_END.finditer(text, start, limit)]
    ends = [place for place in ends if not _in_fence(place, fences)]
    for before, place in zip([start, *ends], ends, strict=False):
        if place - before >= _SUBSTANTIAL:
            return place
    low, high = start + _SHORTEST, min(limit, end - _SHORTEST)
    places = [place for place in ends if place >= low]
    for pattern in (_PARAGRAPH_END, *_LESSER_BREAKS):
        places = places or [found.end() for found in pattern.finditer(text, low, high)]
    # A hash picks the same one of equally good places, wherever the chunk began.
    return max(places, key=lambda place: (zlib.crc32(text[place : place + _CONTEXT].encode()), place), default=high)


def _in_fence(place: int, fences: Sequence[tuple[int, int]]) -> bool:
    later = bisect_right(fences, (place, 0))
    return bool(later) and place < fences[later - 1][1]
