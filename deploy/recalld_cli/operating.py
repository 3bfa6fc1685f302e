"""Call the services as their operator: over gRPC, with the service key."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import grpc

from recalld.errors import Code, RecalldError
from recalld.v1.keys_pb2 import FindAccountRequest
from recalld_cli.client import Client, key_fault
from recalld_cli.local.health import CHANNEL_OPTIONS
from recalld_cli.local.launch import Launch, local_address
from recalld_cli.local.lifecycle import up
from recalld_cli.local.processes import SUPERVISOR, Roster
from recalld_cli.terminal import CommandError
from recalld_core.auth import service_metadata
from recalld_core.caller import Caller
from recalld_core.home import Home, read_key
from recalld_core.peers import Peers

Response = TypeVar("Response")

_TIMEOUT = 60
_WRONG_VARIABLE = "The server refused the service key. Set RECALLD_SERVICE_KEY to the server's own."


class Operator:
    def __init__(self, address: str, service_key: str, if_refused: str = _WRONG_VARIABLE) -> None:
        self._address = address
        self._service_key = service_key
        self._if_refused = if_refused
        self._caller = Caller(key_name="operator", surface="cli")

    @classmethod
    def of(cls, home: Home, launch: Launch) -> "Operator":
        return cls(launch.own_grpc(home), read_key(home.service_key), key_fault(home.service_key))

    def enter_account(self, name: str, *, create: bool = False) -> None:
        found = self.call(lambda peers: peers.profiles.FindAccount, FindAccountRequest(name=name, create=create))
        self._caller = Caller(account_id=found.account_id, key_name="operator", surface="cli")

    def call(self, method: Callable[[Peers], Callable[..., Awaitable[Response]]], request: Any) -> Response:
        async def send() -> Response:
            metadata = tuple(service_metadata(self._service_key, self._caller).items())
            async with grpc.aio.insecure_channel(self._address, CHANNEL_OPTIONS) as channel:
                return await method(Peers(channel))(request, metadata=metadata, timeout=_TIMEOUT)

        try:
            return asyncio.run(send())
        except grpc.aio.AioRpcError as failure:
            error = RecalldError.from_rpc(failure, f"The server at {self._address}")
        if error.code in (Code.UNAUTHENTICATED, Code.PERMISSION_DENIED):
            raise CommandError(self._if_refused)
        raise CommandError(error.message)


def find_operator() -> Operator:
    """For this home's server, which is started if need be, or for the `recalld serve` in this container."""
    home = Home()
    if os.environ.get("RECALLD_SERVICE_KEY") and not Launch.last(home):
        from recalld_cli.configuration import read_settings

        settings = read_settings()
        address = settings.grpc_listen or local_address(settings.host, settings.grpc_port)
        return Operator(home.plain_grpc if settings.tls_cert else address, settings.service_key.get_secret_value())
    if home.login.exists():
        raise CommandError("You are logged in to another server. Run this where it runs, or `recalld logout` first.")
    Client(home, folder=False).upgrade_server()
    running = Launch.last(home) if SUPERVISOR in Roster(home).running() else None
    return Operator.of(home, running or up(home, resume=True))
