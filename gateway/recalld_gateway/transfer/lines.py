"""Read an export file's lines, and hand each row to the service that owns its table."""

from collections.abc import Sequence

import orjson

from recalld.errors import quoted
from recalld.v1.transfer_pb2 import StagedRow
from recalld_core.transfer.file_format import FORMAT, FORMAT_VERSION
from recalld_core.transfer.loading import at_line


def sort_lines(text: bytes, first: int, services: Sequence[str]) -> tuple[dict[str, list[StagedRow]], int | None]:
    """The rows by service and, if the file's last line is among these, the number of rows that it declares."""
    rows: dict[str, list[StagedRow]] = {}
    declared = None
    for number, line in enumerate(text.split(b"\n"), start=first):
        if not line.strip():
            continue
        try:
            entry = orjson.loads(line)
        except orjson.JSONDecodeError as error:
            raise at_line(number, f"It is not JSON in UTF-8, or is cut short ({error.msg}).") from None
        match entry:
            case {"table": str(name), "row": dict(row)}:
                service, _, table = name.partition(".")
                if service not in services:
                    raise at_line(number, f"An export has no table {quoted(name)}.")
                rows.setdefault(service, []).append(StagedRow(line=number, table=table, columns=_json(number, row)))
            case {"format": name, "version": version} if name == FORMAT:
                if not isinstance(version, int):
                    raise at_line(number, "`version` must be a whole number.")
                if version != FORMAT_VERSION:
                    problem = f"The file has version {version}, and this server reads {FORMAT_VERSION}."
                    raise at_line(number, f"{problem} Upgrade recalld.")
            case {"end": True, "rows": int(count)}:
                declared = count
            case _:
                raise at_line(number, 'It is not an object with "table" and "row".')
    return rows, declared


def _json(number: int, row: object) -> bytes:
    try:
        return orjson.dumps(row)
    except orjson.JSONEncodeError:
        raise at_line(number, "It is nested too deeply.") from None
