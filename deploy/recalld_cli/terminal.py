"""What commands say to the person who ran them. Standard library only."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# Control characters but for tab and newline, and the marks that reorder a line.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class CommandError(Exception):
    """A foreseeable fault. Its message names the cause and the cure, and is shown without a traceback."""


@contextmanager
def failing_as(failure: str) -> Iterator[None]:
    """Say what could not be done with a file, and why. The system's error may name a draft, or no file at all."""
    try:
        yield
    except OSError as error:
        raise CommandError(f"{failure}: {error.strerror or error}.") from None


def worded(error: Exception) -> str:
    """An error's message, without Python's `[Errno 2]`."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return str(error)


def harmless(text: str) -> str:
    """Text that a terminal shows and does not obey. The escapes are JSON's, so JSON keeps its meaning."""
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text.replace("\r\n", "\n"))


def read_text(argument: str) -> str:
    """An argument as UTF-8, whatever the locale, or standard input for `-`."""
    try:
        return (sys.stdin.buffer.read() if argument == "-" else os.fsencode(argument)).decode("utf-8-sig")
    except UnicodeError:
        raise CommandError("The text is not UTF-8. Convert it, with iconv for instance, and try again.") from None


def tell(message: str) -> None:
    """Report progress or a fault, apart from the command's output."""
    print(harmless(message), file=sys.stderr, flush=True)
