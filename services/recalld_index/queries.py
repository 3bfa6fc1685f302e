"""The parts of a query that are searched for. A long one is mostly pasted, with the question at one end."""

import re
from dataclasses import dataclass

_WHOLE_CHARACTERS = 400
_END_CHARACTERS = 4000
_PART_CHARACTERS = 300
_PLAIN_WORD = re.compile(r"""["'(¿¡]?[^\W\d_]+(?:['\u2019-][^\W\d_]+)*["'),.:;?!]*""")
_SENTENCE_END = re.compile(r"(?<=[.?!])\s+|(?<=[。？！])")
_DIGITS = re.compile(r"\d+")


@dataclass(frozen=True, slots=True)
class Part:
    meaning: str
    keywords: str
    # What was pasted counts for a little less than what was asked.
    pasted: bool = False


def parts_of(query: str) -> list[Part]:
    """At most three, each short: the opening, the ending, and the distinct lines between."""
    if len(query) <= _WHOLE_CHARACTERS:
        return [Part(query, query)]
    if len(query) > 2 * _END_CHARACTERS:
        query = f"{query[:_END_CHARACTERS]}\n{query[-_END_CHARACTERS:]}"
    lines = list({_DIGITS.sub("", line): line for line in map(str.strip, query.splitlines()) if line}.values()) or [""]
    prose = [line for line in lines if _is_prose(line)] or lines
    ends = dict.fromkeys([_opening(prose[0]), _ending(prose[-1])])
    rest = " ".join(line for line in lines if line not in ends)
    parts = [Part(end, end) for end in ends]
    return [*parts, Part(rest[:_WHOLE_CHARACTERS], rest, pasted=True)] if rest else parts


def _is_prose(line: str) -> bool:
    words = line.split()
    plain = sum(bool(_PLAIN_WORD.fullmatch(word)) for word in words)
    return line.endswith(("?", "？", "。")) or (len(words) >= 3 and plain >= 0.7 * len(words))


def _opening(line: str) -> str:
    return " ".join(_whole_sentences(_SENTENCE_END.split(line)))[:_PART_CHARACTERS]


def _ending(line: str) -> str:
    return " ".join(_whole_sentences(_SENTENCE_END.split(line)[::-1])[::-1])[-_PART_CHARACTERS:]


def _whole_sentences(sentences: list[str]) -> list[str]:
    """As many as fit in a part, and at least one."""
    kept: list[str] = []
    for sentence in filter(None, sentences):
        if kept and sum(map(len, kept)) + len(kept) + len(sentence) > _PART_CHARACTERS:
            break
        kept.append(sentence)
    return kept
