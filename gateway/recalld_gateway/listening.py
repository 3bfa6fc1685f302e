"""Serve HTTP on the TCP port and, for this machine's bridge and hooks, on a unix socket."""

import asyncio
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import uvicorn
from starlette.types import ASGIApp

from recalld_core.settings import Settings

_DRAIN_SECONDS = 10
# Longer than the pauses of an agent at work, and than the idle time of common load balancers.
_KEEP_ALIVE_SECONDS = 620


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The process handles its own signals, since it stops more than HTTP."""
        yield


def _bind(settings: Settings) -> list[socket.socket]:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    sockets = [socket.create_server((settings.host, settings.port), family=family)]
    if settings.gateway_socket:
        settings.gateway_socket.unlink(missing_ok=True)
        sockets.append(socket.create_server(str(settings.gateway_socket), family=socket.AF_UNIX))
        settings.gateway_socket.chmod(0o600)
    return sockets


@asynccontextmanager
async def serve_http(app: ASGIApp, settings: Settings) -> AsyncIterator[None]:
    config = uvicorn.Config(
        app,
        http="httptools",
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        date_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
    )
    server = _Server(config)
    serving = asyncio.create_task(server.serve(_bind(settings)))
    try:
        yield
    finally:
        server.should_exit = True
        await serving
