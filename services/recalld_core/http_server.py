"""Serve an ASGI application beside the gRPC server, on the same event loop."""

import asyncio
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import uvicorn
from starlette.types import ASGIApp

from recalld_core.limits import DRAIN_SECONDS
from recalld_core.settings import StartError

# Longer than the pauses of an agent at work, and than the idle time of common load balancers.
_KEEP_ALIVE_SECONDS = 620


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The process handles its own signals, since it stops more than HTTP."""
        yield


def bind_port(host: str, port: int, setting: str) -> socket.socket:
    host = host.strip("[]")
    try:
        if ":" in host:
            return socket.create_server((host, port), family=socket.AF_INET6, dualstack_ipv6=host == "::")
        return socket.create_server((host, port))
    except OSError as error:
        raise StartError(f"Cannot listen on port {port}: {error.strerror}. Check RECALLD_HOST and {setting}.") from None


@asynccontextmanager
async def serve_asgi(app: ASGIApp, sockets: list[socket.socket]) -> AsyncIterator[None]:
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
        timeout_graceful_shutdown=DRAIN_SECONDS,
    )
    server = _Server(config)
    serving = asyncio.create_task(server.serve(sockets))
    try:
        yield
    finally:
        server.should_exit = True
        await serving
