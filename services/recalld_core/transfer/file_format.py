"""The frame of an export file: a header, a line for each row, and a last line that counts them."""

import json

FORMAT = "recalld-export"
FORMAT_VERSION = 1
# A snapshot or a commit handles all of an account's rows in one call.
LONG_STEP_SECONDS = 3600


def header(**about: str | None) -> str:
    return _line({"format": FORMAT, "version": FORMAT_VERSION, **about})


def trailer(rows: int) -> str:
    return _line({"end": True, "rows": rows})


def row_line(table: str, row: dict[str, object]) -> str:
    return _line({"table": table, "row": row})


def _line(entry: dict[str, object]) -> str:
    return json.dumps(entry, separators=(",", ":")) + "\n"
