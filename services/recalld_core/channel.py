"""The channel behind the stubs: in process for a service hosted here, gRPC for any other."""

import math
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import grpc
from google.protobuf.message import Message

from recalld.errors import RecalldError, unavailable
from recalld_core.auth import service_metadata
from recalld_core.caller import caller
from recalld_core.contract import Rpc, rpcs
from recalld_core.deadlines import time_left
from recalld_core.endpoint import Endpoint
from recalld_core.limits import MAX_MESSAGE_BYTES
from recalld_core.settings import Settings

GRPC_OPTIONS: list[tuple[str, Any]] = [
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    # Errors carry their details in trailers.
    ("grpc.max_metadata_size", 1 << 17),
]
_CLIENT_OPTIONS = [
    *GRPC_OPTIONS,
    # gRPC's own back-off grows to two minutes, long after a service is back.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.enable_http_proxy", 0),
]


class Channel:
    """Sends the present caller and deadline along with each call, and raises RecalldError."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._service_key = settings.service_key.get_secret_value()
        self.hosted: dict[str, Endpoint] = {}
        self._connections: dict[str, grpc.aio.Channel] = {}

    def unary_unary(self, path: str, **_: object) -> Callable[..., Awaitable[Message]]:
        """The one method of a channel that generated stubs use."""
        return partial(self.call, rpcs()[path])

    async def call(self, rpc: Rpc, request: Message, timeout: float = math.inf) -> Message:
        timeout = self.time_allowed(request, min(timeout, time_left()))
        metadata = service_metadata(self._service_key, caller())
        if endpoint := self.hosted.get(rpc.path):
            return await endpoint.call(request, metadata, timeout)

        send = self._connection(rpc.service).unary_unary(
            rpc.path, rpc.request_type.SerializeToString, rpc.response_type.FromString
        )
        try:
            response: Message = await send(request, metadata=tuple(metadata.items()), timeout=timeout)
        except grpc.aio.AioRpcError as error:
            raise RecalldError.from_rpc(error, f"The {rpc.service} service") from None
        return response

    def time_allowed(self, request: Message, asked: float) -> float:
        """A call that comes with no deadline gets one that fits its size."""
        return asked if asked < math.inf else self._settings.call_timeout * (1 + request.ByteSize() / 1e6)

    def _connection(self, service: str) -> grpc.aio.Channel:
        if service not in self._connections:
            if not self._settings.service_address:
                raise unavailable(f"The {service} service")
            target = self._settings.service_address.replace("{service}", service)
            self._connections[service] = grpc.aio.insecure_channel(target, _CLIENT_OPTIONS)
        return self._connections[service]

    async def close(self) -> None:
        for connection in self._connections.values():
            await connection.close()
