"""The processes that make up a local server: the command and environment of each."""

import os
import sys
from pathlib import Path
from typing import TypedDict

from recalld_cli.local.keys import settle_keys
from recalld_cli.local.launch import SERVER, Launch, service_address, valkey_socket, valkey_url
from recalld_cli.local.postgres import Cluster, engine_environment
from recalld_cli.local.processes import POSTGRES, VALKEY
from recalld_core.home import Home


class Program(TypedDict):
    command: list[str]
    environment: dict[str, str]


Plan = dict[str, Program]

# Seven services keep a pool. There is room for a second replica of each, and for an operator's tools.
_POOLS = 7 * 2
_SPARE_CONNECTIONS = 10


def postgres_plan(home: Home, programs: Path, pool_size: int) -> Plan:
    command = Cluster(home).command(programs, connections=_POOLS * pool_size + _SPARE_CONNECTIONS)
    return {POSTGRES: Program(command=command, environment=engine_environment())}


def valkey_plan(home: Home, programs: Path) -> Plan:
    # It holds only what may be lost, so it saves nothing and may evict anything.
    settings = {
        "port": "0",
        "unixsocket": valkey_socket(home),
        "unixsocketperm": "600",
        "dir": str(home.run),
        "save": "",
        "maxmemory": "128mb",
        "maxmemory-policy": "allkeys-lru",
        # Its housekeeping, ten times a second by default, is a tenth of an idle server's CPU.
        "hz": "2",
    }
    options = [word for name, value in settings.items() for word in (f"--{name}", value)]
    return {VALKEY: Program(command=[str(programs / "valkey-server"), *options], environment=engine_environment())}


def parts_plan(home: Home, launch: Launch, cache: Path) -> Plan:
    shared = _parts_environment(home, launch, cache)
    serve = [sys.executable, "-m", "recalld_cli", "serve"]
    if not launch.split:
        return {SERVER: Program(command=[*serve, "all"], environment=shared)}
    shared["RECALLD_SERVICE_ADDRESS"] = service_address(home, "{service}")
    # The gateway keeps the TCP ports, and serves the gRPC calls of all.
    own = {
        part: {"RECALLD_GRPC_LISTEN": service_address(home, part), "RECALLD_METRICS_PORT": ""} for part in launch.parts
    }
    return {
        part: Program(command=[*serve, part], environment=shared if part == "gateway" else shared | own[part])
        for part in launch.parts
    }


def _parts_environment(home: Home, launch: Launch, cache: Path) -> dict[str, str]:
    # PGSSLMODE and its like are meant for the user's own databases.
    dropped = ("RECALLD_SERVICE_ADDRESS", "RECALLD_GRPC_LISTEN", *(["PG"] if launch.own_postgres else []))
    return {
        "RECALLD_POSTGRES_URL": Cluster(home).url,
        "RECALLD_REDIS_URL": valkey_url(home),
        # The supervisor starts a part again, and `up` must soon say that a URL is wrong.
        "RECALLD_POSTGRES_WAIT": "0",
        **{name: value for name, value in os.environ.items() if value and not name.startswith(dropped)},
        **launch.variables,
        "RECALLD_HOME": str(home.root),
        "RECALLD_CACHE": str(cache),
        **settle_keys(home),
        "RECALLD_GATEWAY_SOCKET": str(home.gateway_socket),
        "RECALLD_PORT": str(launch.port),
        "RECALLD_GRPC_PORT": str(launch.grpc_port),
    }
