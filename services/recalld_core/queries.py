"""SQL kept in files, as blocks that start with `-- name: the_name`."""

import re
from dataclasses import dataclass
from importlib import resources
from typing import Any

from recalld_core.caller import caller

_BLOCK_START = re.compile(r"^-- name: (\w+)\n", re.MULTILINE)
# Strings and comments are matched so that a colon inside them is passed over.
_PARAMETER = re.compile(r"'[^']*'|--.*|(?<![:\w]):([a-z_]+)")
_WRITE = re.compile(r"\b(INSERT|UPDATE|DELETE|MERGE)\b")


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    parameters: tuple[str, ...]
    writes: bool

    @classmethod
    def parse(cls, text: str) -> "Query":
        """Number the `:named` parameters, as Postgres wants them."""
        names: dict[str, int] = {}

        def number(match: re.Match[str]) -> str:
            return f"${names.setdefault(match[1], len(names) + 1)}" if match[1] else match[0]

        return cls(_PARAMETER.sub(number, text), tuple(names), bool(_WRITE.search(text)))

    def bind(self, values: dict[str, Any]) -> list[Any]:
        """Order the values. `:account` and `:profile` are always the caller's, so no query can be mis-scoped."""
        someone = caller()
        values = {**values, "account": someone.account_id, "profile": someone.profile_id}
        return [values[name] for name in self.parameters]


class Queries:
    """The blocks of one file, as attributes: `Queries(__name__)` reads `facts.sql` beside `facts.py`."""

    def __init__(self, module: str) -> None:
        package, _, stem = module.rpartition(".")
        parts = _BLOCK_START.split((resources.files(package) / f"{stem}.sql").read_text(encoding="utf-8"))
        vars(self).update(zip(parts[1::2], map(Query.parse, parts[2::2]), strict=True))

    def __getattr__(self, name: str) -> Query:
        raise AttributeError(f"There is no query named {name}.")
