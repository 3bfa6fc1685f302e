"""Send a file to the server in batches, and have it checked whole before any of it is added."""

import codecs
import io
import itertools
import json
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from recalld_cli.calls import RefusalError
from recalld_cli.terminal import CommandError, failing_as
from recalld_cli.transfer.foreign import Note, read_foreign
from recalld_cli.transfer.note_rows import rows_of
from recalld_cli.transfer.steps import Transfer
from recalld_core.limits import MAX_MESSAGE_BYTES
from recalld_core.transfer.file_format import FORMAT, header, row_line, trailer

Report = dict[str, Any]

_BATCH_BYTES = 1 << 20
_MAX_LINE_BYTES = MAX_MESSAGE_BYTES // 2
_RUN_AGAIN = "Part of the file may be in. Run the same import again to complete it."


class UnfinishedError(CommandError):
    """The import broke off while it was being committed."""


def import_from(path: Path, profile: str | None) -> Report:
    try:
        with failing_as("It cannot be read"):
            file = path.open("rb")
        with file:
            lines = _lines(file)
            start = _up_to_first_text(lines)
            if f'"{FORMAT}"'.encode() not in start[-1][:200]:
                return _import_notes(*read_foreign(b"".join(itertools.chain(start, lines))), profile)
            if profile is not None:
                raise CommandError("An export of recalld names its own profiles. Leave --profile out.")
            return _send(Transfer(), itertools.chain(start, lines), "line {}".format)
    except UnfinishedError as error:
        raise CommandError(f"{path}: {error} {_RUN_AGAIN}") from None
    except CommandError as error:
        raise CommandError(f"{path}: {error} Nothing was imported.") from None


def wait_for_index(seconds: float) -> int:
    """How many of the account's records are not indexed yet, after waiting for that long at most."""
    transfer, give_up = Transfer(), time.monotonic() + seconds
    while (pending := transfer.ask("pending")["pending"]) and time.monotonic() < give_up:
        time.sleep(0.5)
    return int(pending)


def _lines(file: io.BufferedReader) -> Iterator[bytes]:
    for number, line in enumerate(iter(lambda: file.readline(_MAX_LINE_BYTES + 1), b""), start=1):
        if len(line) > _MAX_LINE_BYTES:
            raise CommandError(f"line {number}: It is over the limit of {_MAX_LINE_BYTES:,} bytes for a line.")
        yield line.removeprefix(codecs.BOM_UTF8)


def _up_to_first_text(lines: Iterator[bytes]) -> list[bytes]:
    start = []
    for line in lines:
        start.append(line)
        if line.strip():
            return start
    raise CommandError("The file is empty.")


def _import_notes(notes: list[Note], remarks: list[str], profile: str | None) -> Report:
    transfer = Transfer()
    target = transfer.ask("profile", json.dumps(transfer.client.origin()).encode(), profile=profile)
    places, rows = zip(*rows_of(notes, target["id"], target["name"]), strict=True)
    lines = [header(), *itertools.starmap(row_line, rows), trailer(len(rows))]
    report = _send(transfer, map(str.encode, lines), lambda line: places[line - 2])
    return report | {
        "notes": [f"Its profile is {json.dumps(target['name'], ensure_ascii=False)}.", *remarks, *report["notes"]]
    }


def _send(transfer: Transfer, lines: Iterable[bytes], place_of: Callable[[int], str]) -> Report:
    try:
        return _commit(transfer, _stage(transfer, lines))
    except RefusalError as refusal:
        if "line" in refusal.error:
            raise CommandError(f"{place_of(refusal.error['line'])}: {refusal}") from None
        raise


def _stage(transfer: Transfer, lines: Iterable[bytes]) -> int:
    """Gives the number of rows that the file declares."""
    declared, number = None, 1
    try:
        for batch in _batches(lines):
            said = transfer.ask("stage", b"".join(batch), line=number)["declared"]
            declared = declared if said is None else said
            number += len(batch)
        if declared is None:
            raise CommandError(f"The file is cut short: it ends at line {number - 1}, without an export's last line.")
    except BaseException:
        transfer.discard()
        raise
    return int(declared)


def _commit(transfer: Transfer, declared: int) -> Report:
    try:
        report: Report = transfer.ask("commit", declared=declared)
    except CommandError as error:
        if isinstance(error, RefusalError) and not error.error.get("begun"):
            raise
        raise UnfinishedError(str(error)) from None
    return report


def _batches(lines: Iterable[bytes]) -> Iterator[list[bytes]]:
    batch, size = [], 0
    for line in lines:
        batch.append(line)
        size += len(line)
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
