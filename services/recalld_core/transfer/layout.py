"""A table's columns as Postgres has them, and whether a row from a file fits them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import orjson

from recalld.errors import Code, RecalldError, invalid, quoted
from recalld_core.database import Querier, Row
from recalld_core.queries import Queries
from recalld_core.transfer.archive import Table
from recalld_core.transfer.sizes import check_sizes
from recalld_core.wire import dumps

sql = Queries(__name__)

# Leaves a counter room to go on counting.
_MAX_INTEGER = 2**30
_ID = re.compile(r"([a-z]+)_[0-9a-z]{12,32}")


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and "\0" not in value


def _is_time(value: Any) -> bool:
    try:
        moment = datetime.fromisoformat(value)
        return bool(moment.tzinfo and moment.astimezone(UTC))
    except (TypeError, ValueError, OverflowError):
        return False


_TYPES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "text": (_is_text, "a string without NUL"),
    "profile_id": (_is_text, "a profile's id"),
    "text[]": (lambda value: isinstance(value, list) and all(map(_is_text, value)), "a list of strings"),
    "integer": (lambda value: type(value) is int and 0 <= value <= _MAX_INTEGER, f"a number from 0 to {_MAX_INTEGER}"),
    "bigint": (lambda value: type(value) is int and 0 <= value < 2**63, "a whole number"),
    "boolean": (lambda value: isinstance(value, bool), "true or false"),
    "timestamp with time zone": (_is_time, "an RFC 3339 time with an offset"),
    "jsonb": (lambda value: isinstance(value, dict | list), "an object or a list"),
}


@dataclass(frozen=True, slots=True)
class Layout:
    table: Table
    # Those that a file holds: not `account_id`, or what Postgres computes.
    columns: dict[str, Row]
    # The primary key, without `account_id`.
    key: list[str]

    @classmethod
    async def read(cls, db: Querier, table: Table) -> "Layout":
        columns = {column["name"]: column for column in await db.all(sql.columns, table=table.name)}
        return cls(table, columns, [name for name, column in columns.items() if column["in_key"]])

    @property
    def column_list(self) -> str:
        return ", ".join(f'"{name}"' for name in self.columns)

    def checked(self, columns: bytes) -> str:
        """A row's JSON as it is to be staged. A column that has a default may be left out."""
        row = orjson.loads(columns)
        if unknown := row.keys() - self.columns.keys():
            raise RecalldError(Code.INVALID_ARGUMENT, f"{self.table.name} has no column {quoted(min(unknown))}.")
        for name, column in self.columns.items():
            fits, expected = _TYPES[column["type"]]
            if not (fits(row[name]) if row.get(name) is not None else column["optional"]):
                raise invalid(name, f"must be {expected}." if name in row else "is missing.")
        if "id" in self.columns and not ((match := _ID.fullmatch(row["id"])) and match[1] == self.table.id_type):
            raise invalid("id", f"must be an id such as {self.table.id_type}_0123456789ab.")
        if self.table.written_by:
            check_sizes(self.table.written_by, row)
        if len(dumps([value for name, value in row.items() if name not in self.table.paged])) > self.table.room:
            message = f"The record is over the limit of {self.table.room:,} characters of JSON."
            raise RecalldError(Code.TOO_LARGE, message)
        try:
            derived = self.table.check(row) if self.table.check else {}
        except (AttributeError, LookupError, TypeError, ValueError):
            raise RecalldError(Code.INVALID_ARGUMENT, "A nested value does not have the form of an export.") from None
        return orjson.dumps(row | {name: derived[name] for name in derived.keys() & self.columns.keys()}).decode()
