"""Private files, and locks between commands."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from recalld_cli.terminal import CommandError


def make_private_folder(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.lstat().st_uid != os.geteuid():
        raise CommandError(f"{folder} belongs to another user. Run recalld as that user, or set RECALLD_HOME.")
    folder.chmod(0o700)


def write_private(path: Path, text: str) -> None:
    """Replace a file whole, so that neither a crash nor a reader meets half of it."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    with open(draft, "w", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


@contextmanager
def locked(path: Path) -> Iterator[int]:
    """Wait for a lock, and give its descriptor. The kernel frees it when its holders end, however they end."""
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield file.fileno()
