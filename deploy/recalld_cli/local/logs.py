"""One log to a process, bounded in size. Standard library only.

Processes write straight to the files, so they outlive the supervisor without a broken pipe.
"""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from recalld_core.home import Home

MAX_BYTES = 2_000_000


def path_of(home: Home, name: str) -> Path:
    return home.logs / f"{name}.log"


def open_log(home: Home, name: str) -> BinaryIO:
    home.logs.mkdir(mode=0o700, exist_ok=True)
    return path_of(home, name).open("ab")


def note(event: str) -> None:
    """Write a line of the supervisor's own log. A full disk must not end the supervisor."""
    with suppress(OSError):
        os.write(2, f"{time.strftime('%Y-%m-%d %H:%M:%S')} {event}\n".encode(errors="replace"))


def trim(home: Home) -> None:
    """Move the end of each full log to NAME.log.1. What is written in that very moment may be lost."""
    with suppress(OSError):
        for log in home.logs.glob("*.log"):
            if log.stat().st_size > MAX_BYTES:
                kept = _end_of(log, MAX_BYTES)
                os.truncate(log, 0)
                log.with_suffix(".log.1").write_bytes(kept)


def last_words(home: Home, name: str) -> str:
    """The last lines of a log, indented under its path. Of a traceback, only the error is kept."""
    log = path_of(home, name)
    lines = _end_of(log, 4000).decode(errors="replace").splitlines() if log.exists() else []
    lines = [line for line in lines if line and not line.startswith((" ", "Traceback"))]
    return "\n  ".join([f"{log} ends:", *dict.fromkeys(lines[-4:])]) if lines else f"{log} is empty."


def _end_of(log: Path, size: int) -> bytes:
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - size))
        return file.read(size)
