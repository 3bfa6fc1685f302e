"""Runs: uses of skills and commands, written from a session's events as they happen.

A session with a read-only key sends those events too, and they record nothing.
"""

from datetime import UTC, datetime, timedelta

from recalld.errors import not_found
from recalld.v1 import runs_pb2 as pb
from recalld.v1.topics_pb2 import EndSessionRequest, EndSessionResponse
from recalld_core.caller import caller
from recalld_core.database import Database, Row
from recalld_core.ids import new_id, normal_id, type_of
from recalld_core.messages import from_row, value_of
from recalld_core.paging import MAX_LIMIT, NEWEST, Page
from recalld_core.queries import Queries
from recalld_core.redaction import redact
from recalld_core.text import one_line
from recalld_topics.assets import lookup_assets
from recalld_topics.topic_mode import end_topic_mode, note_sign_of_life

sql = Queries(__name__)

MAX_STEPS = 500
_INPUT_CHARACTERS = 200
# Far enough past what is kept for any secret that starts there to be seen whole.
_MASKED_CHARACTERS = 20_000
_INTERRUPTED_AFTER = timedelta(days=1)


class Runs:
    def __init__(self, database: Database) -> None:
        self._db = database

    async def list_runs(self, request: pb.ListRunsRequest) -> pb.ListRunsResponse:
        page = Page(request, start=NEWEST)
        asset_ids = await self._asset_ids(request.asset_id) if request.asset_id else None
        rows = await self._db.all(
            sql.list_of_assets if asset_ids else sql.list, asset_ids=asset_ids, after=page.after, limit=page.size
        )
        runs, cursor = page.fill([_show(row) for row in rows], [row["seq"] for row in rows])
        return pb.ListRunsResponse(runs=runs, next_cursor=cursor)

    async def get_run(self, request: pb.GetRunRequest) -> pb.GetRunResponse:
        page = Page(request, start=0, default_limit=MAX_LIMIT)
        row = await self._db.first(sql.get, id=normal_id(request.id))
        if row is None:
            raise not_found("run", request.id, "list_runs")
        run = _show(row)
        rows = await self._db.all(sql.steps, id=run.id, after=page.after, limit=page.size)
        found = [from_row(pb.RunStep, row) for row in rows]
        steps, cursor = page.fill(found, [row["number"] for row in rows], beside=run)
        run.tool_calls.extend(steps)
        return pb.GetRunResponse(run=run, next_cursor=cursor)

    async def erase_run(self, request: pb.EraseRunRequest) -> pb.EraseRunResponse:
        if not await self._db.first(sql.erase, id=normal_id(request.id)):
            raise not_found("run", request.id, "list_runs")
        return pb.EraseRunResponse()

    async def start_run(self, request: pb.StartRunRequest) -> pb.StartRunResponse:
        session = caller().session_id
        [named] = (await lookup_assets(self._db, [request.name])).values()
        assets = {asset["kind"]: asset for asset in named}
        kinds = [kind for kind in (value_of(request, "kind"), "skill", "command") if kind in assets and kind != "agent"]
        if not (kinds and session) or caller().read_only:
            return pb.StartRunResponse()
        async with self._db.transaction(lock=f"runs/{session}") as tx:
            run = await tx.first(sql.triggered, session=session, trigger_id=request.trigger_id) or await tx.one(
                sql.start, **assets[kinds[0]], run_id=new_id("run"), session=session, trigger_id=request.trigger_id
            )
        return pb.StartRunResponse(started=True, run_id=run["id"])

    async def record_run_step(self, request: pb.RecordRunStepRequest) -> pb.RecordRunStepResponse:
        if caller().read_only:
            return pb.RecordRunStepResponse()
        session = caller().session_id
        await note_sign_of_life(self._db)
        run = await self._db.first(sql.latest_open, session=session)
        if run is None:
            return pb.RecordRunStepResponse()
        masked, redacted = redact(request.input[:_MASKED_CHARACTERS].replace("\0", " "))
        step = {"session": session, "tool_use_id": request.tool_use_id, "failed": request.failed}
        async with self._db.transaction(lock=f"runs/{session}") as tx:
            if not (request.tool_use_id and await tx.all(sql.repeat_step, **step)):
                shown = {"tool": request.tool, "input": one_line(masked, _INPUT_CHARACTERS), "redacted": redacted}
                await tx.run(sql.add_step, id=run["id"], most=MAX_STEPS, **step, **shown)
        return pb.RecordRunStepResponse(recorded=True)

    async def end_session(self, request: EndSessionRequest) -> EndSessionResponse:
        if caller().read_only:
            return EndSessionResponse()
        async with self._db.transaction() as tx:
            if not request.HasField("goes_on_in"):
                await end_topic_mode(tx)
            await tx.run(sql.complete, session=caller().session_id, spared_profile=request.goes_on_in)
        return EndSessionResponse()

    async def _asset_ids(self, reference: str) -> list[str]:
        if assets := (await lookup_assets(self._db, [reference]))[reference]:
            return [asset["id"] for asset in assets]
        # A deleted asset is still known by its runs.
        asset_id = normal_id(reference)
        if type_of(asset_id) == "asset" and await self._db.all(
            sql.list_of_assets, asset_ids=[asset_id], after=NEWEST, limit=1
        ):
            return [asset_id]
        raise not_found("asset", reference, "list_assets")


def _show(run: Row) -> pb.Run:
    silent = datetime.now(UTC) - run["seen_at"] > _INTERRUPTED_AFTER
    unfinished = pb.RUN_STATUS_INTERRUPTED if silent else pb.RUN_STATUS_RUNNING
    return from_row(pb.Run, run, status=pb.RUN_STATUS_COMPLETE if run["ended_at"] else unfinished)
