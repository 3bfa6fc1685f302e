"""Private files, and locks between commands."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from recalld_cli.terminal import CommandError


def make_private_folder(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.lstat().st_uid != os.geteuid():
        raise CommandError(f"{folder} belongs to another user. Run recalld as that user, or set RECALLD_HOME.")
    folder.chmod(0o700)


def write_private(path: Path, text: str) -> None:
    with private_file(path) as file:
        file.write(text.encode())


@contextmanager
def private_file(path: Path) -> Iterator[IO[bytes]]:
    """Replace a file whole, with mode 0600, so that neither a crash nor a reader meets half of it."""
    descriptor, name = tempfile.mkstemp(prefix=f".{path.name[:50]}.", dir=path.parent)
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def locked(path: Path) -> Iterator[int]:
    """Wait for a lock, and give its descriptor. The kernel frees it when its holders end, however they end."""
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield file.fileno()
