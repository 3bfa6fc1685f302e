"""What commands say to the person who ran them. Standard library only."""

import re
import sys

# Control characters but for tab and newline, and the marks that reorder a line.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class CommandError(Exception):
    """A foreseeable fault. Its message names the cause and the cure, and is shown without a traceback."""


def harmless(text: str) -> str:
    """Text that a terminal shows and does not obey."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def tell(message: str) -> None:
    """Report progress or a fault, apart from the command's output."""
    print(harmless(message), file=sys.stderr, flush=True)
