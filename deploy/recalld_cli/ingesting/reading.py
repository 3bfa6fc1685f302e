"""A file's text and title."""

import codecs
import re
from pathlib import Path

import yaml

from recalld_core.markdown import plain, structure_of
from recalld_core.place import printable
from recalld_core.text import one_line

_MAX_BYTES = 10 << 20
_LONGEST_TITLE = 200
# A title is looked for this far, so that a long file is not parsed here as well.
_OPENING = 20_000
# In any other file, such as a script, a line that starts with `#` is no title.
_PROSE = ("", ".md", ".markdown", ".mdx", ".mdc", ".mdown", ".mkd", ".qmd", ".rmd", ".rst", ".text", ".txt")
_TITLE_FIELD = re.compile(r"^title[ \t]*[:=][ \t]*(.*(?:\n[ \t]+.*)*)", re.MULTILINE | re.IGNORECASE)
# In reStructuredText any punctuation mark may underline a title.
_RST_TITLE = re.compile(r"^(?=.*\w)(.*)\n([!-/:-@\[-`{-~])\2{2,}[ \t]*$", re.MULTILINE)


class UnfitFileError(Exception):
    """The message says why the file cannot be a document."""


def read_document(path: Path) -> str:
    try:
        if not path.is_file():
            raise UnfitFileError("it is not a regular file")
        if path.stat().st_size > _MAX_BYTES:
            raise UnfitFileError(f"it is too large, at over {_MAX_BYTES >> 20} MiB. Split it")
        data = path.read_bytes()
        text = data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8")
    except OSError as error:
        raise UnfitFileError(f"it cannot be read ({error.strerror})") from None
    except UnicodeError:
        text = None
    if text is None or "\0" in text:
        raise UnfitFileError("it is binary, or text in another encoding. Save text as UTF-8")
    if not plain(text).strip():
        raise UnfitFileError("it is empty")
    return text


def title_of(path: Path, text: str) -> str:
    """From the front matter, else the first heading, else the file's name."""
    titles = [printable(path.name)]
    if path.suffix.lower() in _PROSE:
        opening = plain(text[:_OPENING])
        structure = structure_of(opening)
        headings = [heading.text for heading in structure.headings[:1]]
        if path.suffix.lower() == ".rst" and (underlined := _RST_TITLE.search(opening, structure.body_start)):
            headings = [underlined[1]]
        titles = [_declared_title(structure.front_matter), *headings, printable(path.stem)]
    return one_line(next(filter(str.strip, titles), "Untitled"), _LONGEST_TITLE)


def _declared_title(front_matter: str) -> str:
    """Only this field is read, since front matter is often not valid YAML: `title: Review: strict`."""
    field = _TITLE_FIELD.search(front_matter)
    if field is None:
        return ""
    try:
        value = yaml.load(field[1], yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        value = None
    return value if isinstance(value, str) else field[1]
