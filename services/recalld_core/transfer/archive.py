"""What a service says about its tables, so that they can be exported and imported.

In the SQL here, `new_TABLE` holds a table's incoming rows, each with its `line` in the file. `aliases` holds
what each id `in_file` stands for `here`, and is passed from service to service.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from google.protobuf.message import Message

from recalld_core.database import Transaction
from recalld_core.limits import MAX_RESULT_CHARACTERS
from recalld_core.queries import Query

# The tables of every schema, which hold bookkeeping and no records.
CORE_TABLES = ("index_generations", "merged_ids", "migrations", "outbox", "receipts", "staged_rows")


@dataclass(frozen=True, slots=True)
class Table:
    name: str
    # What its ids start with.
    id_type: str = ""
    # The column that names the record which a row belongs to, and that record's table. Such a row is
    # imported only along with its record, unless the table `grows`: an old section must not join a newer text.
    parent: tuple[str, str] | None = None
    grows: bool = False
    # Which rows an export of the profile `:scope` takes. By default those of its `profile_id`, or its parent's.
    in_profile: str = ""
    # When the incoming row `new` is the record `old` under another id. References then follow `old`.
    same: str = ""
    # In place of `same`, where SQL cannot tell: adds to `aliases` itself, and gives notes for the user.
    match: Callable[[Transaction], Awaitable[Sequence[str]]] | None = None
    # Run once the incoming rows have their ids here, before those that are here are dropped. They select notes.
    prepare: Sequence[Query] = ()
    # Columns that hold ids, beside `id` and those that end in `_id` or `_ids`.
    references: Sequence[str] = ()
    # Columns that tools give in pages, so that they need not fit in one result.
    paged: Sequence[str] = ()
    # The characters of JSON that the other columns may take. By default a record's tags still fit beside them.
    room: int = MAX_RESULT_CHARACTERS - 11_000
    # The request that writes such a record. Its limits on size hold for the columns that are named as its fields.
    written_by: type[Message] | None = None
    # Raises RecalldError for a row that the tools could not have written, and gives the columns that follow from it.
    check: Callable[[dict[str, Any]], Mapping[str, Any]] | None = None
    # The outbox tasks that new rows are queued for, if they meet `queued`.
    tasks: Sequence[str] = ()
    queued: str = "true"
    # Its rows mean nothing to a user.
    bookkeeping: bool = False

    @property
    def counted(self) -> bool:
        """Whether the report counts its rows: not if they only ever come as part of a record that it counts."""
        return not self.bookkeeping and (bool(self.id_type) or self.grows or not self.parent)


@dataclass(frozen=True, kw_only=True, slots=True)
class Archive:
    # Each after those that it refers to.
    tables: Sequence[Table]
    # The service's other tables. A test fails for one that is in neither list.
    left_out: Sequence[str] = ()
    # The lock that the service's own writes take, if they take one for the whole account.
    lock: str = ""
    # Run before any row is inserted, and after all are. What they select are notes for the user.
    before: Sequence[Query] = ()
    after: Sequence[Query] = ()
    # Invariants that span rows: what is wrong, and a query for the lines that it is wrong with.
    faults: Mapping[str, Query] = field(default_factory=dict)
    # The parameters of those queries.
    fault_values: Mapping[str, object] = field(default_factory=dict)
