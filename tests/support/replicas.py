"""Further processes beside those of a split server."""

import subprocess
from contextlib import asynccontextmanager

import psutil

from tests.support.installation import RECALLD
from tests.support.waiting import eventually


def process_of(server, part):
    return next(one for one in map(psutil.Process, server.status()["pids"]) if part in [one.name(), one.cmdline()[-1]])


@asynccontextmanager
async def second_gateway(server):
    """Gives its unix socket."""
    socket = server.home.gateway_socket.with_name("second.sock")
    own = {"RECALLD_PORT": "0", "RECALLD_GRPC_PORT": "0", "RECALLD_GATEWAY_SOCKET": str(socket)}

    async def is_listening():
        return socket.exists()

    with subprocess.Popen([RECALLD, "serve", "gateway"], env=process_of(server, "gateway").environ() | own) as second:
        try:
            await eventually(is_listening)
            yield socket
        finally:
            second.terminate()
            socket.unlink(missing_ok=True)
