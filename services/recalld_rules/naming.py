"""The title and the slug of a rule that is given none."""

import textwrap

from recalld_core.text import slugify

_TITLE_LENGTH = 60
_SLUG_LENGTH = 40


def default_title(text: str) -> str:
    return _start_of(text, _TITLE_LENGTH)


def default_slug(title: str) -> str:
    return slugify(_start_of(slugify(title, _TITLE_LENGTH).replace("-", " "), _SLUG_LENGTH)) or "rule"


def _start_of(text: str, length: int) -> str:
    """As many whole words as fit."""
    return next(iter(textwrap.wrap(" ".join(text.split()), length, break_on_hyphens=False)), "")
