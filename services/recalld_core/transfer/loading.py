"""Move an import's staged rows into their tables, in one transaction. It adds records, and overwrites none.

The statements are put together here, since they differ by table. Only names from an `Archive` and from
Postgres's own catalogue go into them.
"""

from collections.abc import Sequence
from itertools import dropwhile
from typing import Any

import asyncpg

from recalld.errors import Code, RecalldError
from recalld.v1 import transfer_pb2 as pb
from recalld_core.database import Transaction
from recalld_core.queries import Queries, Query
from recalld_core.text import one_line
from recalld_core.transfer.archive import Archive, Table
from recalld_core.transfer.layout import Layout

sql = Queries(__name__)

_BAD_ROW = (asyncpg.DataError, asyncpg.IntegrityConstraintViolationError, asyncpg.ProgramLimitExceededError)
# From this many new rows on, queries should not wait for Postgres to notice them.
_WORTH_ANALYSING = 1000
# Further apart than this, no two records are neighbours.
_LONGEST_GAP = 65


def at_line(line: int, problem: str) -> RecalldError:
    return RecalldError(Code.INVALID_ARGUMENT, problem, line=line)


class Load:
    def __init__(
        self, tx: Transaction, archive: Archive, layouts: dict[str, Layout], request: pb.ImportRecordsRequest
    ) -> None:
        self._tx = tx
        self._archive = archive
        self._layouts = layouts
        self._request = request
        self._response = pb.ImportRecordsResponse(profile_ids=request.profile_ids)

    async def run(self) -> pb.ImportRecordsResponse:
        tx, response = self._tx, self._response
        await tx.lock(self._archive.lock or "import")
        # Right after a large import the statistics are stale, and a nested loop would take quadratic time.
        await tx.connection.execute("SET LOCAL enable_nestloop = off")
        await tx.run(sql.create_aliases)
        aliases = dict(self._request.aliases)
        await tx.run(sql.add_aliases, in_file=list(aliases), here=list(aliases.values()))
        for layout in self._layouts.values():
            await self._read(layout)
            if layout.table.id_type:
                await self._recall_merges(layout.table.name)
        await self._note(self._archive.before)
        for layout in self._layouts.values():
            await self._follow_aliases(layout)
        for layout in self._layouts.values():
            await self._load(layout)
        for problem, query in self._archive.faults.items():
            if lines := await tx.column(query, **self._archive.fault_values):
                raise at_line(min(lines), problem)
        await self._note(self._archive.after)
        response.aliases.update({row["in_file"]: row["here"] for row in await tx.all(sql.aliases)})
        return response

    async def _note(self, queries: Sequence[Query]) -> None:
        for query in queries:
            self._response.notes.extend(await self._tx.column(query))

    async def _read(self, layout: Layout) -> None:
        """Fill `new_TABLE`."""
        name, columns = layout.table.name, layout.column_list
        values = ", ".join(
            f'coalesce(given."{column}", {about["fallback"]})' if about["fallback"] else f'given."{column}"'
            for column, about in layout.columns.items()
        )
        await self._tx.connection.execute(
            f"CREATE TEMPORARY TABLE new_{name} ON COMMIT DROP AS SELECT 0::bigint AS line, {columns} FROM {name}"
            " WITH NO DATA"
        )
        await self._blaming_a_line(
            f"INSERT INTO new_{name} SELECT line, {values}"
            f" FROM staged_rows, jsonb_populate_record(NULL::{name}, staged_rows.columns::jsonb) AS given"
            " WHERE staged_rows.account_id = :account AND transfer_id = :transfer AND table_name = :name"
            " AND line BETWEEN :first AND :last",
            name=name,
        )
        await self._tx.connection.execute(f"ANALYZE new_{name}")

    async def _recall_merges(self, name: str) -> None:
        """What was merged once stays merged, for as long as the record here exists."""
        await self._run(
            f"INSERT INTO aliases SELECT in_file, here FROM new_{name} AS new"
            " JOIN merged_ids ON merged_ids.account_id = :account AND in_file = new.id"
            f" JOIN {name} AS old ON old.account_id = :account AND old.id = here"
            f" WHERE NOT EXISTS (SELECT FROM {name} WHERE account_id = :account AND id = new.id) ON CONFLICT DO NOTHING"
        )

    async def _load(self, layout: Layout) -> None:
        table = layout.table
        await self._merge(table)
        if table.name == "profiles":
            self._response.profile_ids[:] = await self._run("SELECT id FROM new_profiles")
        elif "profile_id" in layout.columns:
            strays = f"SELECT line FROM new_{table.name} WHERE profile_id <> ALL (:ids::text[]) ORDER BY line LIMIT 1"
            for line in await self._run(strays, ids=list(self._response.profile_ids)):
                raise at_line(line, "`profile_id` names a profile that the file does not hold.")
        await self._note(table.prepare)
        await self._drop_present(layout)
        await self._insert(layout)

    async def _follow_aliases(self, layout: Layout) -> None:
        name = layout.table.name
        for column in layout.columns:
            if column.endswith("_ids"):
                await self._run(
                    f"UPDATE new_{name} SET {column} = ARRAY("
                    " SELECT coalesce((SELECT here FROM aliases WHERE in_file = one), one)"
                    f" FROM unnest({column}) WITH ORDINALITY AS ids (one, place) ORDER BY place"
                    f") WHERE {column} <> '{{}}' AND EXISTS (SELECT FROM aliases)"
                )
            elif column == "id" or column.endswith("_id") or column in layout.table.references:
                await self._run(f'UPDATE new_{name} SET "{column}" = here FROM aliases WHERE in_file = "{column}"')

    async def _merge(self, table: Table) -> None:
        """Give each record that is here under another id that id, in its own table and in those still to come."""
        name, known = table.name, await self._count_merged(table)
        if table.match:
            self._response.notes.extend(await table.match(self._tx))
        if table.same:
            await self._run(
                f"INSERT INTO aliases SELECT new.id, min(old.id) FROM new_{name} AS new"
                f" JOIN {name} AS old ON old.account_id = :account AND ({table.same})"
                f" WHERE NOT EXISTS (SELECT FROM {name} WHERE account_id = :account AND id = new.id)"
                " GROUP BY new.id ON CONFLICT DO NOTHING"
            )
        if await self._count_merged(table) > known:
            for layout in dropwhile(lambda layout: layout.table is not table, self._layouts.values()):
                await self._follow_aliases(layout)

    async def _count_merged(self, table: Table) -> int:
        return int((await self._tx.one(sql.count_merged, id_type=table.id_type))[0])

    async def _drop_present(self, layout: Layout) -> None:
        """Leave in `new_TABLE` only what is to be added."""
        table = layout.table
        same_key = "".join(f' AND old."{column}" = new."{column}"' for column in layout.key)
        await self._run(
            f"DELETE FROM new_{table.name} AS new USING {table.name} AS old WHERE old.account_id = :account{same_key}"
        )
        if table.parent and not table.grows:
            column, parent = table.parent
            await self._run(
                f"DELETE FROM new_{table.name} AS new USING {parent} AS old"
                f" WHERE old.account_id = :account AND old.id = new.{column}"
                f" AND NOT EXISTS (SELECT FROM new_{parent} WHERE id = new.{column})"
            )

    async def _insert(self, layout: Layout) -> None:
        table, columns = layout.table, layout.column_list
        key = ", ".join(f'"{column}"' for column in ("account_id", *layout.key))
        if "seq" in layout.columns:
            await self._renumber(table.name)
        await self._blaming_a_line(
            f"INSERT INTO {table.name} (account_id, {columns}) SELECT :account, {columns} FROM new_{table.name}"
            f" WHERE line BETWEEN :first AND :last ORDER BY line ON CONFLICT ({key}) DO NOTHING"
        )
        if self._request.step == pb.IMPORT_STEP_REHEARSE:
            return
        for task in table.tasks:
            await self._run(
                "INSERT INTO outbox (task, account_id, record_id, due_at)"
                f" SELECT :task, :account, id, now() FROM new_{table.name} WHERE {table.queued} ORDER BY line DESC",
                task=task,
            )
        [added] = await self._run(f"SELECT count(*) FROM new_{table.name}")
        if added >= _WORTH_ANALYSING:
            await self._tx.connection.execute(f"ANALYZE {table.name}")
        if table.counted:
            await self._tx.run(sql.remember_merges, id_type=table.id_type)
            self._response.outcomes.add(table=table.name, added=added, merged=await self._count_merged(table))

    async def _renumber(self, name: str) -> None:
        """Draw `seq` anew, in the file's order. Short gaps are kept, since recall ranks a record by its neighbours.

        A `seq` of 0 pins a row to the start of its list, and stays.
        """
        if self._request.step == pb.IMPORT_STEP_REHEARSE:
            await self._run(f"UPDATE new_{name} SET seq = line")
            return
        await self._run(
            "WITH steps AS MATERIALIZED ("
            " SELECT line, least(greatest(seq - lag(seq, 1, 0::bigint) OVER (ORDER BY line), 1), :longest) AS step"
            f" FROM new_{name} WHERE seq IS DISTINCT FROM 0 ORDER BY line"
            "), drawn AS MATERIALIZED ("
            " SELECT line, (SELECT max(nextval(:sequence::text::regclass)) FROM generate_series(1, step)) AS seq"
            " FROM steps"
            f") UPDATE new_{name} AS new SET seq = drawn.seq FROM drawn WHERE drawn.line = new.line",
            sequence=f"{name}_seq_seq",
            longest=_LONGEST_GAP,
        )

    async def _blaming_a_line(self, statement: str, **values: Any) -> None:
        """Run a statement over all lines. If Postgres refuses it, halve them until one is left to blame."""
        values["transfer"] = self._request.transfer_id
        first, last = await self._tx.one(sql.lines, **values)
        error = await self._attempt(statement, first=first, last=last, **values)
        if error is None:
            return
        while first < last:
            middle = (first + last) // 2
            if earlier := await self._attempt(statement, first=first, last=middle, **values):
                error, last = earlier, middle
            else:
                first = middle + 1
        raise at_line(first, _worded(error))

    async def _attempt(self, statement: str, **values: Any) -> asyncpg.PostgresError | None:
        await self._tx.connection.execute("SAVEPOINT attempt")
        try:
            await self._run(statement, **values)
        except _BAD_ROW as error:
            await self._tx.connection.execute("ROLLBACK TO attempt")
            return error
        return None

    async def _run(self, statement: str, **values: Any) -> list[Any]:
        return await self._tx.column(Query.parse(statement), **values)


def _worded(error: asyncpg.PostgresError) -> str:
    fields = error.as_dict()
    constraint = fields.get("constraint_name")
    if isinstance(error, asyncpg.UniqueViolationError):
        return (
            f"Another record, here or in the file, has this one's name or text ({constraint})."
            " Rename or delete one of the two, and import again."
        )
    if isinstance(error, asyncpg.ForeignKeyViolationError):
        return f"It refers to a record that is neither in the file nor here ({constraint})."
    if constraint:
        return f"It holds a value that is not allowed ({constraint})."
    return f"It cannot be stored: {one_line(fields['message'])}."
