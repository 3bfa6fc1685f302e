"""Tool calls from the bridge, the command line and plugins, which also say where the user is.

`/api/call` takes `{"name", "arguments", "origin"}` and replies with the tool's JSON, with status 200 unless it is
an error. With `"asking": [true, null]` it may reply 428 `{"message", "state"}`: ask the user, and send the call
again with `"asking": [true, [state, yes]]`.

A plugin whose client refuses elicitation shows a dialog of its own, before the call:
1. `/api/approval/question` takes the coming call's body and writes nothing. It replies `{"message", "state"}`,
   or `{}` when nobody need be asked.
2. `/api/approval/answer` takes `{"toolUseId", "state", "yes"}`. The call whose `origin.toolUseId` is the same gets
   that answer.
3. A call that got no yes, for whatever reason, is sent with `"asking": [false, ["", false]]`.
"""

import json
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from recalld.errors import invalid, too_large, unavailable
from recalld_core.auth import Authenticator
from recalld_core.caller import Caller
from recalld_core.contract import tools
from recalld_core.limits import MAX_JSON_DEPTH
from recalld_gateway.approval.answers import Answers
from recalld_gateway.approval.elicitation import QUESTION_STATUS, Answer, Asking
from recalld_gateway.approval.step import takes_approval
from recalld_gateway.origin import Origin
from recalld_gateway.tool_calls import ToolRunner
from recalld_gateway.web import key_owner, read_body


class LocalApi:
    def __init__(self, runner: ToolRunner, authenticator: Authenticator, answers: Answers) -> None:
        self._runner = runner
        self._authenticator = authenticator
        self._answers = answers

    def routes(self) -> list[Route]:
        return [
            Route("/api/call", self._call, methods=["POST"]),
            Route("/api/approval/question", self._question, methods=["POST"]),
            Route("/api/approval/answer", self._answer, methods=["POST"]),
        ]

    async def _call(self, request: Request) -> Response:
        owner, body = await self._read(request, "name", "origin")
        origin = Origin.reported(owner, body["origin"])
        result = await self._runner.run(
            str(body["name"]), body.get("arguments"), origin, await self._asking(owner, body)
        )
        if result.question:
            return JSONResponse(result.question._asdict(), QUESTION_STATUS)
        return Response(result.text, 422 if result.is_error else 200, media_type="application/json")

    async def _question(self, request: Request) -> Response:
        owner, body = await self._read(request, "name", "origin")
        name, origin = str(body["name"]), Origin.reported(owner, body["origin"])
        if not takes_approval(tools().get(name)):
            return JSONResponse({})
        result = await self._runner.run(name, body.get("arguments"), origin, Asking(question_only=True))
        return JSONResponse(result.question._asdict() if result.question else {})

    async def _answer(self, request: Request) -> Response:
        owner, body = await self._read(request, "toolUseId", "state", "yes")
        if not await self._answers.put(owner, str(body["toolUseId"]), Answer(str(body["state"]), body["yes"] is True)):
            raise unavailable("Redis")
        return JSONResponse({})

    async def _asking(self, owner: Caller, body: dict[str, Any]) -> Asking:
        match body:
            case {"asking": [bool(can_ask), [str(state), bool(yes)]]}:
                return Asking(can_ask, Answer(state, yes))
            case {"asking": [True, None]}:
                return Asking(can_ask=True)
            case {"name": str(name), "origin": {"toolUseId": str(call)}} if call and takes_approval(tools().get(name)):
                return Asking(answer=await self._answers.take(owner, call))
        return Asking()

    async def _read(self, request: Request, *required: str) -> tuple[Caller, dict[str, Any]]:
        owner = await key_owner(request, self._authenticator)
        try:
            body = json.loads(await read_body(request))
        except RecursionError:
            raise too_large("arguments", MAX_JSON_DEPTH, "levels of nesting") from None
        except ValueError:
            body = None
        if not isinstance(body, dict) or not body.keys() >= set(required):
            raise invalid("body", f"must be a JSON object with {', '.join(required)}.")
        return owner, body
