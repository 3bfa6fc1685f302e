"""`/api/transfer/STEP`: export and import for the command line, in requests of bounded size.

The gateway frames the file and orders the services' steps. What is under way is staged in the services,
so any replica can answer any request.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import orjson
from starlette.requests import Request
from starlette.responses import Response

from recalld import VERSION
from recalld.errors import Code, RecalldError, invalid, quoted
from recalld.v1 import transfer_pb2 as pb
from recalld.v1.profiles_pb2 import ResolveProfileRequest
from recalld_core.caller import acting_as, caller
from recalld_core.contract import rpcs
from recalld_core.peers import Peers
from recalld_core.runtime import Runtime
from recalld_core.transfer.file_format import LONG_STEP_SECONDS, header, trailer
from recalld_core.transfer.serving import EVERY_TRANSFER
from recalld_core.wire import to_wire
from recalld_gateway.origin import Origin
from recalld_gateway.tool_calls import Proceed, ToolCall
from recalld_gateway.transfer.lines import sort_lines
from recalld_gateway.web import key_owner, read_body

Json = dict[str, Any]

# Those that have a schema, from the bottom up.
SERVICES = [rpc.service for rpc in rpcs().values() if rpc.handler_name == "import_records"]
_FOR_READ_ONLY_KEYS = ("snapshot", "read", "discard")


async def discard_staged(peers: Peers, transfer_id: str = EVERY_TRANSFER) -> None:
    request = pb.ExportRecordsRequest(transfer_id=transfer_id, step=pb.EXPORT_STEP_DISCARD)
    for service in SERVICES:
        # A service that is down sweeps its rows away later.
        with suppress(RecalldError):
            await getattr(peers, service).ExportRecords(request, timeout=LONG_STEP_SECONDS)


class TransferApi:
    def __init__(self, runtime: Runtime) -> None:
        self._peers = runtime.peers
        self._authenticator = runtime.authenticator
        self._steps: dict[str, Callable[[Request], Awaitable[Json | str]]] = {
            "snapshot": self._snapshot,
            "read": self._read,
            "discard": self._discard,
            "profile": self._profile,
            "stage": self._stage,
            "commit": self._commit,
            "pending": self._pending,
        }

    async def call(self, request: Request) -> Response:
        owner, step = await key_owner(request, self._authenticator), request.path_params["step"]
        if owner.read_only and step not in _FOR_READ_ONLY_KEYS:
            raise RecalldError(Code.PERMISSION_DENIED, "This key is read-only. Use another key to import.")
        if step not in self._steps:
            raise RecalldError(Code.NOT_FOUND, f"A transfer has no step {quoted(step)}.")
        with acting_as(replace(owner, surface="cli")):
            answer = await self._steps[step](request)
        return Response(answer if isinstance(answer, str) else orjson.dumps(answer), media_type="application/json")

    async def step(self, call: ToolCall, proceed: Proceed) -> Any:
        """An erased record must not live on among the rows that a killed transfer left staged."""
        response = await proceed()
        if call.name.endswith("_erase"):
            await discard_staged(self._peers)
        return response

    async def _snapshot(self, request: Request) -> Json:
        """Stage the account's rows, or those of `profile`, and give the file's first and last lines."""
        name, profile_id = request.query_params.get("profile"), ""
        if name is not None:
            profile = await self._peers.profiles.ResolveProfile(ResolveProfileRequest(name=name or " "))
            name, profile_id = profile.name, profile.id
        rows = {}
        # From the top down, so that whatever a row refers to in a lower service was written before that snapshot.
        for service in reversed(SERVICES):
            rows[service] = (await self._export(request, service, pb.EXPORT_STEP_SNAPSHOT, profile_id=profile_id)).rows
        about = {"release": VERSION, "exported_at": datetime.now(UTC).isoformat(), "profile": name}
        parts = {service: rows[service] for service in SERVICES}
        return {"header": header(**about), "rows": parts, "trailer": trailer(sum(rows.values()))}

    async def _read(self, request: Request) -> str:
        service = request.query_params.get("service", "")
        if service not in SERVICES:
            raise invalid("service", f"must be one of: {', '.join(SERVICES)}.")
        return (await self._export(request, service, pb.EXPORT_STEP_READ, after=_number(request, "after"))).lines

    async def _discard(self, request: Request) -> Json:
        await discard_staged(self._peers, request.query_params.get("id", ""))
        return {}

    async def _profile(self, request: Request) -> Json:
        """The profile that another tool's file goes into: the one named, or the folder's. The body is an origin."""
        try:
            origin = Origin.reported(caller(), orjson.loads(await read_body(request)))
        except ValueError:
            raise invalid("body", "must be JSON.") from None
        found = await origin.in_profile(self._peers, request.query_params.get("profile", ""), create=True)
        return {"id": found.profile_id, "name": found.profile_name}

    async def _stage(self, request: Request) -> Json:
        """Take whole lines of a file, the first of which has the number `line`."""
        rows, declared = await asyncio.to_thread(
            sort_lines, await read_body(request), _number(request, "line"), SERVICES
        )
        for service, its_rows in rows.items():
            await self._import(request, service, pb.IMPORT_STEP_STAGE, rows=its_rows)
        return {"declared": declared}

    async def _commit(self, request: Request) -> Json:
        """Rehearse the import in every service, and only then commit it in each."""
        try:
            last, staged = pb.ImportRecordsResponse(), {}
            for service in SERVICES:
                known = {"aliases": last.aliases, "profile_ids": last.profile_ids}
                last = await self._import(request, service, pb.IMPORT_STEP_REHEARSE, **known)
                staged[service] = last.rows
            _check_count(sum(staged.values()), _number(request, "declared"))
            # With every service's aliases, since a fact refers upwards to the documents that support it.
            known = {"aliases": last.aliases, "profile_ids": last.profile_ids}
            return await self._commit_each(request, staged, known)
        finally:
            await self._discard(request)

    async def _commit_each(self, request: Request, staged: dict[str, int], known: Json) -> Json:
        try:
            done = [
                await self._import(request, service, pb.IMPORT_STEP_COMMIT, rehearsed=rows, **known)
                for service, rows in staged.items()
            ]
        except RecalldError as error:
            error.details["begun"] = True
            raise
        outcomes = [to_wire(outcome) for response in done for outcome in response.outcomes]
        return {"outcomes": outcomes, "notes": [note for response in done for note in response.notes]}

    async def _pending(self, request: Request) -> Json:
        counts = [(await self._import(request, service, pb.IMPORT_STEP_COUNT_PENDING)).rows for service in SERVICES]
        return {"pending": sum(counts)}

    def _export(self, request: Request, service: str, step: Any, **fields: Any) -> Awaitable[pb.ExportRecordsResponse]:
        message = pb.ExportRecordsRequest(transfer_id=request.query_params.get("id", ""), step=step, **fields)
        call: Callable[..., Awaitable[pb.ExportRecordsResponse]] = getattr(self._peers, service).ExportRecords
        return call(message, timeout=LONG_STEP_SECONDS)

    def _import(self, request: Request, service: str, step: Any, **fields: Any) -> Awaitable[pb.ImportRecordsResponse]:
        message = pb.ImportRecordsRequest(transfer_id=request.query_params.get("id", ""), step=step, **fields)
        call: Callable[..., Awaitable[pb.ImportRecordsResponse]] = getattr(self._peers, service).ImportRecords
        return call(message, timeout=LONG_STEP_SECONDS)


def _number(request: Request, name: str) -> int:
    text = request.query_params.get(name, "")
    if not (text.isascii() and text.isdigit() and len(text) < 16):
        raise invalid(name, "must be a whole number.")
    return int(text)


def _check_count(staged: int, declared: int) -> None:
    if staged != declared:
        message = (
            f"The file's last line says that it has {declared:,} rows, and {staged:,} arrived."
            " If you added or removed lines on purpose, correct that number. Otherwise run the command again."
        )
        raise RecalldError(Code.INVALID_ARGUMENT, message)
