"""Serve HTTP on the TCP port and, for this machine's bridge and hooks, on a unix socket."""

import socket
from contextlib import AbstractAsyncContextManager

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from recalld_core.health import Health
from recalld_core.http_server import bind_port, serve_asgi
from recalld_core.runtime import Runtime
from recalld_core.telemetry import Observed, observe, observers
from recalld_gateway.web import HEALTH_PATH


def serve_http(app: ASGIApp, runtime: Runtime) -> AbstractAsyncContextManager[None]:
    settings = runtime.settings
    sockets = [bind_port(settings.host, settings.port, "RECALLD_PORT")]
    if settings.gateway_socket:
        settings.gateway_socket.unlink(missing_ok=True)
        sockets.append(socket.create_server(str(settings.gateway_socket), family=socket.AF_UNIX))
        settings.gateway_socket.chmod(0o600)
    return serve_asgi(_Draining(_Reporting(app) if observers else app, runtime.health), sockets)


class _Draining:
    """Once the process is told to stop, turn load balancers and kept-alive connections to other replicas."""

    def __init__(self, app: ASGIApp, health: Health) -> None:
        self._app = app
        self._health = health

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_and_close(message: Message) -> None:
            if self._health.draining and message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), (b"connection", b"close")]
            await send(message)

        turned_away = self._health.draining and scope["path"] == HEALTH_PATH
        await (PlainTextResponse("stopping", 503) if turned_away else self._app)(scope, receive, send_and_close)


class _Reporting:
    """Report each request under its route's pattern, since its own path may hold a user's text."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        call = Observed("http", "unrouted", Headers(scope=scope), internal=scope["path"] == HEALTH_PATH)

        async def send_and_note(message: Message) -> None:
            if message["type"] == "http.response.start":
                call.code = str(message["status"])
                call.name = getattr(scope.get("route"), "path", call.name)
            await send(message)

        with observe(call):
            await self._app(scope, receive, send_and_note)
