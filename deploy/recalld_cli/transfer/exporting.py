"""Write an export, a page at a time."""

import os
from pathlib import Path

from recalld_cli.local.files import private_file
from recalld_cli.terminal import CommandError, failing_as
from recalld_cli.transfer.steps import Transfer


def export_to(path: Path, profile: str | None) -> int:
    """Replace the file once all of the export is on disk, and give its number of rows."""
    if path.exists() and not path.is_file():
        raise CommandError(f"{path} cannot be written: it is not a regular file.")
    transfer = Transfer()
    try:
        snapshot = transfer.ask("snapshot", profile=profile)
        with failing_as(f"{path} cannot be written"), private_file(Path(os.path.realpath(path))) as file:
            file.write(snapshot["header"].encode())
            for service, rows in snapshot["rows"].items():
                written = 0
                while written < rows:
                    page = transfer.send("read", service=service, after=written)
                    file.write(page)
                    written += page.count(b"\n")
            file.write(snapshot["trailer"].encode())
    finally:
        transfer.discard()
    return sum(snapshot["rows"].values())
