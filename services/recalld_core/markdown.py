"""The structure of a Markdown text: its front matter, headings and fenced code."""

import re
from itertools import accumulate
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, paragraph
from markdown_it.token import Token

BOM = "\ufeff"

# It starts with a key or a comment right under the fence, which tells it from text between two rules.
_FRONT_MATTER = re.compile(
    r"""\s*(?P<fence>---|\+\+\+)[ \t]*\n(?=(?:\#.*\n+)*+["'\[]?[$@]?\w[^\n:=]{0,100}[:=\]])"""
    r"(?P<fields>(?s:.*?)\n)(?:(?P=fence)|\.\.\.)[ \t]*(?:\n|\Z)"
)
# reStructuredText may repeat a heading's underline above it, which Markdown takes for text.
_OVERLINE = re.compile(r"\A={3,}[ \t]*\n\s*")
# The parser counts two levels for a list, and one for a quote.
_DEEPEST_LEVEL = 4
# One that opens no fence.
_PLAIN_ITEM = re.compile(r"(?:[-+*]|[0-9]{1,9}[.)]) (?:[^`~\n]++|`(?!``)|~(?!~~))*+$", re.MULTILINE)


def _deep_text(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Take deeper lists and quotes for plain text. Each level is slow, and at 20 the parser drops all that follows."""
    return state.level >= _DEEPEST_LEVEL and paragraph(state, start, end, silent)


def _one_line_items(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Pass over each list item that the next one ends. It holds no landmark, and parsing it takes ten times as long."""
    line = start
    while _is_plain_item(state, line):
        following = state.skipEmptyLines(line + 1)
        if following >= end or state.sCount[following] != state.sCount[line] or not _is_plain_item(state, following):
            break
        if silent:
            return True
        state.line = line = following
    return line > start


def _is_plain_item(state: StateBlock, line: int) -> bool:
    return bool(_PLAIN_ITEM.match(state.src, state.bMarks[line] + state.tShift[line]))


_PARSER = MarkdownIt("commonmark").enable("table")
_PARSER.block.ruler.before("blockquote", "deep_text", _deep_text)
# With `alt` it also ends a list that is being parsed, to take over again.
_PARSER.block.ruler.before("list", "one_line_items", _one_line_items, {"alt": ["list"]})


class Heading(NamedTuple):
    start: int
    end: int
    level: int
    text: str


class Structure(NamedTuple):
    front_matter: str
    # Where the text goes on after the front matter.
    body_start: int
    headings: list[Heading]
    # The start and end of each.
    fences: list[tuple[int, int]]


def plain(text: str) -> str:
    """A text with LF line ends and no byte order mark, however it was saved."""
    return text.removeprefix(BOM).replace("\r\n", "\n").replace("\r", "\n")


def structure_of(text: str) -> Structure:
    """Parse a `plain` text. Headings inside quotes and lists are not the document's own, and are left out."""
    front = _FRONT_MATTER.match(text)
    body_start = front.end() if front else 0
    body, tokens = text[body_start:], _Landmarks()
    _PARSER.block.parse(body, _PARSER, {}, tokens)
    starts = list(accumulate((len(line) + 1 for line in body.split("\n")), initial=body_start))
    structure = Structure(front["fields"] if front else "", body_start, [], [])
    for place, token in enumerate(tokens):
        start, end = (starts[line] for line in token.map or (0, 0))
        if token.type == "fence":
            structure.fences.append((start, end))
        elif token.type == "heading_open":
            heading = _OVERLINE.sub("", tokens[place + 1].content)
            structure.headings.append(Heading(start, end, int(token.tag[1]), heading))
    return structure


class _Landmarks(list[Token]):
    """Keeps only headings and fences. All the tokens of a long list take hundreds of times the text's memory."""

    def append(self, token: Token) -> None:
        heading_text = token.type == "inline" and self and self[-1].type == "heading_open"
        if heading_text or token.type == "fence" or (token.type == "heading_open" and token.level == 0):
            super().append(token)
