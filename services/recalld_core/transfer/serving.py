"""A service's answers to ExportRecords and ImportRecords."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

from recalld.errors import Code, RecalldError, quoted
from recalld.v1 import transfer_pb2 as pb
from recalld_core.caller import caller
from recalld_core.database import Database
from recalld_core.queries import Queries, Query
from recalld_core.runtime import Runtime
from recalld_core.transfer.archive import Archive
from recalld_core.transfer.layout import Layout
from recalld_core.transfer.loading import Load, at_line

sql = Queries(__name__)

# In place of an id, to discard all of an account's transfers.
EVERY_TRANSFER = "*"

_PAGE_ROWS = 2000
_PAGE_BYTES = 1 << 20
_ABANDONED_AFTER = timedelta(hours=6)
_SWEEP_SECONDS = 600


class Transfers:
    def __init__(self, runtime: Runtime, database: Database, service: str, archive: Archive) -> None:
        self._db = database
        self._service = service
        self._archive = archive
        self._known: dict[str, Layout] = {}
        runtime.keep_running(self._sweep)

    async def export_records(self, request: pb.ExportRecordsRequest) -> pb.ExportRecordsResponse:
        transfer = request.transfer_id
        if request.step == pb.EXPORT_STEP_SNAPSHOT:
            return pb.ExportRecordsResponse(rows=await self._snapshot(transfer, request.profile_id))
        if request.step == pb.EXPORT_STEP_DISCARD:
            if transfer == EVERY_TRANSFER and not caller().read_only:
                await self._db.run(sql.discard_all)
            else:
                await self._db.run(sql.discard, transfer=transfer)
            return pb.ExportRecordsResponse()
        rows = await self._db.all(sql.page, transfer=transfer, after=request.after, rows=_PAGE_ROWS, bytes=_PAGE_BYTES)
        if not rows:
            raise _lost()
        lines = (f'{{"table":"{self._service}.{table}","row":{columns}}}\n' for table, columns in rows)
        return pb.ExportRecordsResponse(lines="".join(lines))

    async def import_records(self, request: pb.ImportRecordsRequest) -> pb.ImportRecordsResponse:
        if request.step == pb.IMPORT_STEP_COUNT_PENDING:
            return pb.ImportRecordsResponse(rows=(await self._db.one(sql.count_pending))[0])
        layouts = await self._layouts()
        if request.step == pb.IMPORT_STEP_STAGE:
            await self._db.run(
                sql.stage,
                transfer=request.transfer_id,
                lines=[row.line for row in request.rows],
                tables=[row.table for row in request.rows],
                columns=await asyncio.to_thread(_checked, layouts, request.rows),
            )
            return pb.ImportRecordsResponse()
        async with self._db.transaction() as tx:
            [staged] = await tx.column(sql.count_staged, transfer=request.transfer_id)
            if request.step == pb.IMPORT_STEP_COMMIT and staged != request.rehearsed:
                raise _lost()
            if not staged:
                return pb.ImportRecordsResponse(aliases=request.aliases, profile_ids=request.profile_ids)
            await tx.connection.execute("SAVEPOINT untouched")
            response = await Load(tx, self._archive, layouts, request).run()
            if request.step == pb.IMPORT_STEP_REHEARSE:
                await tx.connection.execute("ROLLBACK TO untouched")
        response.rows = staged
        return response

    async def _snapshot(self, transfer: str, profile_id: str) -> int:
        layouts, rows = await self._layouts(), 0
        async with self._db.transaction(durable=False) as tx:
            await tx.connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            for name, layout in layouts.items():
                scope = _in_profile(layouts, name) if profile_id else "true"
                order = (
                    "seq"
                    if "seq" in layout.columns
                    else ", ".join(f'"{column}"' for column in ("account_id", *layout.key))
                )
                snapshot = Query.parse(
                    "WITH staged AS (INSERT INTO staged_rows (account_id, transfer_id, line, table_name, columns)"
                    f" SELECT :account, :transfer, :rows + row_number() OVER (ORDER BY {order}), :name,"
                    f" (SELECT to_json(kept) FROM (SELECT {layout.column_list}) AS kept)"
                    f" FROM {name} WHERE account_id = :account AND ({scope}) RETURNING 1) SELECT count(*) FROM staged"
                )
                rows += (await tx.one(snapshot, transfer=transfer, rows=rows, name=name, scope=profile_id))[0]
        return rows

    async def _layouts(self) -> dict[str, Layout]:
        if not self._known:
            self._known = {table.name: await Layout.read(self._db, table) for table in self._archive.tables}
        return self._known

    async def _sweep(self) -> None:
        """Drop the rows of transfers whose command was killed."""
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            with suppress(RecalldError):
                await self._db.run(sql.sweep, age=_ABANDONED_AFTER)


def _in_profile(layouts: dict[str, Layout], name: str) -> str:
    table = layouts[name].table
    if table.in_profile or "profile_id" in layouts[name].columns:
        return table.in_profile or "profile_id = :scope"
    assert table.parent, f"{name} does not say how its rows belong to a profile."
    column, parent = table.parent
    return f"{column} IN (SELECT id FROM {parent} WHERE account_id = :account AND ({_in_profile(layouts, parent)}))"


def _checked(layouts: dict[str, Layout], rows: Sequence[pb.StagedRow]) -> list[str]:
    checked = []
    for row in rows:
        if row.table not in layouts:
            raise at_line(row.line, f"An export has no table {quoted(row.table)}.")
        try:
            checked.append(layouts[row.table].checked(row.columns))
        except RecalldError as error:
            raise at_line(row.line, error.message) from None
    return checked


def _lost() -> RecalldError:
    return RecalldError(Code.UNAVAILABLE, "An erasure or a restart dropped this transfer. Run the command again.")
