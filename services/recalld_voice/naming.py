"""The names and slugs of groups and registers. Either addresses a record, so they share one namespace."""

import re
from collections.abc import Awaitable, Callable

from recalld.errors import Code, RecalldError, invalid, quoted
from recalld.v1.registers_pb2 import AddRegisterRequest
from recalld_core.contract import limit_of
from recalld_core.database import Row
from recalld_core.text import VOWEL_MARKS, caseless, free_slug, slugify
from recalld_core.validation import caseless_within

_SLUG = re.compile(rf"[\w{VOWEL_MARKS}.-]+")
_SLUG_LENGTH = limit_of(AddRegisterRequest, "slug")
# Leaves room for a number.
_STEM_LENGTH = _SLUG_LENGTH - 6


def as_slug(field: str, text: str) -> str:
    slug = caseless_within(field, text, _SLUG_LENGTH)
    if slug and not _SLUG.fullmatch(slug):
        raise invalid(field, f"must be a slug of letters, digits, - and _, such as {quoted(slugify(text) or 'a-b')}.")
    return slug


async def free_names(
    name: str, slug: str, *, rivals: Callable[..., Awaitable[list[Row]]], fallback: str
) -> dict[str, str]:
    """The `name`, `name_key` and `slug` columns. What is left out is made up, and what is given must be free.

    `rivals` finds the other records that go by one of `keys`, or by something that starts with `stem`.
    """
    name, slug = " ".join(name.split()), as_slug("slug", slug)
    stem = slug or slugify(name, _STEM_LENGTH) or slugify(fallback, _STEM_LENGTH) or "voice"
    found = await rivals(keys=[caseless(name), slug], stem=None if slug else stem)
    holders = {key: rival["id"] for rival in found for key in (rival["name_key"], rival["slug"])}
    for given in (name, slug):
        if holder := holders.get(caseless(given)):
            message = f"{holder} goes by {quoted(given)}. Use that one, or choose another name."
            raise RecalldError(Code.ALREADY_EXISTS, message, id=holder)
    slug = free_slug(stem, holders)
    return {"name": name or slug, "name_key": caseless(name or slug), "slug": slug}
