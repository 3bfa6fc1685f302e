"""Ask each part of the local server whether it is well."""

import socket
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from recalld_cli.local.launch import SERVER, Launch, service_address, valkey_socket, valkey_url
from recalld_cli.local.postgres import Cluster
from recalld_cli.local.processes import POSTGRES, SUPERVISOR, VALKEY, Roster
from recalld_core.home import Home

OK = "ok"
# A proxy from the environment is not for this machine, and a refused connection must not delay the next try.
CHANNEL_OPTIONS = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]

TIMEOUT = 2.0


def report(home: Home) -> dict[str, Any]:
    """What `recalld status --json` prints."""
    processes = Roster(home).running()
    launch = Launch.last(home) if processes else None
    health = _by_part(home, launch) if launch else {}
    return {
        "running": SUPERVISOR in processes or health.get("gateway") == OK,
        "healthy": set(health.values()) == {OK},
        "url": launch and launch.url,
        "grpc": launch and launch.grpc,
        "pids": list(processes.values()),
        "processes": processes,
        "health": health,
        "split": launch and launch.split,
        "version": launch and launch.version,
        "home": str(home.root),
        "postgres": Cluster(home).url if launch and launch.own_postgres else None,
        "redis": valkey_url(home) if launch and launch.own_valkey else None,
    }


def check(home: Home, launch: Launch) -> Iterator[tuple[str, str]]:
    """Each process's health, asked one at a time: `ok`, `not answering` or `stopped`."""
    running = Roster(home).running()
    engines = [name for name, own in ((POSTGRES, launch.own_postgres), (VALKEY, launch.own_valkey)) if own]
    for name in (SUPERVISOR, *engines, *(launch.parts if launch.split else [SERVER])):
        yield name, "stopped" if name not in running else OK if _answers(home, launch, name) else "not answering"


def _by_part(home: Home, launch: Launch) -> dict[str, str]:
    health = dict(check(home, launch))
    return health if launch.split else dict.fromkeys(launch.parts, health.pop(SERVER)) | health


def _answers(home: Home, launch: Launch, name: str) -> bool:
    if name == SUPERVISOR:
        return True
    if name == POSTGRES:
        return Cluster(home).is_ready() and Cluster(home).socket.exists()
    if name == VALKEY:
        return _reply(valkey_socket(home), b"PING\r\n").startswith(b"+PONG")
    if name in (SERVER, "gateway"):
        request = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n"
        return _reply(str(home.gateway_socket), request).startswith(b"HTTP/1.1 200") and _serves(launch.own_grpc(home))
    return _serves(service_address(home, name))


def _reply(path: str, request: bytes) -> bytes:
    with suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(TIMEOUT)
        connection.connect(path)
        connection.sendall(request)
        return connection.recv(4096)
    return b""


def _serves(address: str) -> bool:
    import grpc
    from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
    from grpc_health.v1.health_pb2_grpc import HealthStub

    from recalld.transport import LIVENESS

    with suppress(grpc.RpcError), grpc.insecure_channel(address, CHANNEL_OPTIONS) as channel:
        answer = HealthStub(channel).Check(HealthCheckRequest(service=LIVENESS), timeout=TIMEOUT)  # type: ignore[attr-defined]
        return bool(answer.status == HealthCheckResponse.SERVING)
    return False
