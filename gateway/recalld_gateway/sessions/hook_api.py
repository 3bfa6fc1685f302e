"""The routes that hooks call.

`/api/hook` takes a line of JSON that says where the user is, and then the event as the client wrote it.
`/api/hook/local` is for the plugin's shell script, which cannot look at a folder or keep files: on the unix
socket, which only the server's own user can reach, the gateway does both for it.
"""

import asyncio
import json
import logging
import os
from typing import Any

from starlette.background import BackgroundTask
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from recalld.errors import Code, RecalldError, invalid
from recalld_core.home import Home
from recalld_core.place import look_at, process_key
from recalld_core.runtime import Runtime
from recalld_core.sites import read_sites
from recalld_core.wire import dumps
from recalld_gateway.origin import Origin
from recalld_gateway.sessions.events import read_event
from recalld_gateway.sessions.hooks import Hook, Hooks
from recalld_gateway.sessions.rule_copy import RuleShelf
from recalld_gateway.web import key_owner, read_body

logger = logging.getLogger(__name__)


class HookApi:
    def __init__(self, runtime: Runtime, hooks: Hooks) -> None:
        self._authenticator = runtime.authenticator
        self._socket = runtime.settings.gateway_socket
        self._home = Home(runtime.settings.home)
        self._hooks = hooks

    def routes(self) -> list[Route]:
        return [
            Route("/api/hook/local", self._local, methods=["POST"]),
            Route("/api/hook", self._reported, methods=["POST"]),
            Route("/api/rule-copy", self._rule_copy, methods=["POST"]),
        ]

    async def _reported(self, request: Request) -> Response:
        owner = await key_owner(request, self._authenticator)
        head, _, data = (await read_body(request)).partition(b"\n")
        report = _json_object(head)
        origin, event, kept = Origin.reported(owner, report), read_event(data), report.get("promptResults")
        if event is None:
            raise invalid("body", "must end with a hook event.")
        event = event._replace(sites=read_sites(report.get("sites")))
        hook = Hook(event=event, origin=origin, kept_results=kept if isinstance(kept, dict) else {})
        await self._hooks.handle(hook)
        return _json({"answer": hook.answer, "copy": hook.copy, "assets": hook.assets}, hook)

    async def _local(self, request: Request) -> Response:
        owner = await key_owner(request, self._authenticator)
        # The server's own end of the connection, which no header can change.
        if not self._socket or request.scope.get("server") != (str(self._socket), None):
            raise RecalldError(Code.PERMISSION_DENIED, "This route is for the unix socket. Use /api/hook.")
        *fields, data = (await read_body(request)).split(b"\0", 4)
        event = read_event(data)
        if event is None or len(fields) != 4:
            return Response()
        launched_in, user_home, profile, process = map(os.fsdecode, fields)
        place = look_at(launched_in or event.cwd or "/", user_home or None)
        # A call may name a path on a mount that hangs, which must not stop other sessions.
        event = await asyncio.to_thread(event.surveyed, place)
        report = {"surface": "plugin", "profile": profile, "place": place, "process": process_key(process)}
        shelf = RuleShelf(self._home, place["folder"], profile)
        kept = shelf.prompt_results(event.session_id)
        hook = Hook(event=event, origin=Origin.reported(owner, report), kept_results=kept)
        await self._hooks.handle(hook)
        try:
            if hook.copy:
                shelf.keep(hook.copy)
            elif event.is_typed:
                shelf.test_prompt(event.session_id, place, event.prompt)
        except OSError as error:
            logger.warning("The copy of the rules was not written: %s", error)
        return _json(hook.answer, hook)

    async def _rule_copy(self, request: Request) -> Response:
        """For a client that has just changed a rule. The body is `{"origin", "profile"}`."""
        owner = await key_owner(request, self._authenticator)
        body = _json_object(await read_body(request))
        origin = await self._hooks.delivery.identify(Origin.reported(owner, body.get("origin")))
        return _json(await self._hooks.copy_rules(origin, str(body.get("profile") or "")))


def _json_object(data: bytes) -> dict[str, Any]:
    try:
        return dict(json.loads(data))
    except (RecursionError, TypeError, ValueError):
        raise invalid("body", "must start with a JSON object.") from None


def _json(value: Any, hook: Hook | None = None) -> Response:
    """An empty answer is no output at all, which is how a hook says nothing."""
    afterwards = BackgroundTask(hook.afterwards) if hook and hook.afterwards else None
    return Response(dumps(value) if value else "", media_type="application/json", background=afterwards)
