"""Pages over a list of texts, any of which may be longer than a result."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from google.protobuf.message import Message

from recalld.errors import too_large
from recalld.v1.actions_pb2 import Event
from recalld.v1.assets_pb2 import AssetFile
from recalld_core.paging import Page

Text = TypeVar("Text", Event, AssetFile)

# A position is a text's number times this, plus an offset into it.
_SPAN = 1 << 24


def check_pageable(field: str, text: str) -> None:
    if len(text) >= _SPAN:
        raise too_large(field, _SPAN - 1, "characters")


def resume_at(page: Page[int]) -> tuple[int, int]:
    """The number of the text that the page starts in, and the offset into it."""
    return divmod(page.after, _SPAN)


def fill_with_pieces(page: Page[int], texts: Mapping[int, Text], beside: Message) -> tuple[Sequence[Text], str]:
    """Take the texts that fit, and give the cursor for the rest. Only the first on a page is ever cut.

    `texts` are by number, and their `content` starts where `resume_at` says.
    """
    if not texts:
        return [], ""
    number, first = next(iter(texts.items()))
    page.after = max(page.after, number * _SPAN)
    first.content, cursor = page.cut(first.content, offset=page.after, beside=beside)
    if cursor:
        return [first], cursor
    return page.fill(list(texts.values()), [(number + 1) * _SPAN for number in texts], beside=beside)
