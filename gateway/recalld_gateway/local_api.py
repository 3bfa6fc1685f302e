"""`/api/call`: tool calls from the bridge and the command line, which also say where the user is.

The body is `{"name", "arguments", "origin"}`. The reply is the tool's JSON, with status 200 unless it is an error.
"""

import json

from starlette.requests import Request
from starlette.responses import Response

from recalld.errors import invalid, too_large
from recalld_core.auth import Authenticator
from recalld_core.limits import MAX_JSON_DEPTH
from recalld_gateway.origin import Origin
from recalld_gateway.tool_calls import ToolRunner
from recalld_gateway.web import key_owner, read_body


class LocalApi:
    def __init__(self, runner: ToolRunner, authenticator: Authenticator) -> None:
        self._runner = runner
        self._authenticator = authenticator

    async def call(self, request: Request) -> Response:
        owner = await key_owner(request, self._authenticator)
        try:
            body = json.loads(await read_body(request))
            name, report = str(body["name"]), body["origin"]
        except RecursionError:
            raise too_large("arguments", MAX_JSON_DEPTH, "levels of nesting") from None
        except (KeyError, TypeError, ValueError):
            raise invalid("body", "must be a JSON object with `name`, `arguments` and `origin`.") from None
        result = await self._runner.run(name, body.get("arguments"), Origin.reported(owner, report))
        return Response(result.text, 422 if result.is_error else 200, media_type="application/json")
