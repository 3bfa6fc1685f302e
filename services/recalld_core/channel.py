"""The channel behind the stubs: in process for a service hosted here, gRPC for any other."""

import math
import secrets
from collections.abc import Awaitable, Callable
from functools import partial

import grpc
from google.protobuf.message import Message

from recalld.errors import RecalldError, unavailable
from recalld.transport import REQUEST_ID_HEADER, open_channel
from recalld_core.auth import service_metadata
from recalld_core.caller import caller
from recalld_core.contract import Rpc, rpcs
from recalld_core.deadlines import time_left
from recalld_core.endpoint import Endpoint
from recalld_core.receipts import receipt_owed
from recalld_core.settings import Settings
from recalld_core.telemetry import Observed, observe
from recalld_core.tls import client_credentials

# The longest deadline that a client may ask for, as a multiple of the usual one.
_LONGEST_DEADLINE = 30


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

        if not rpc.idempotent:
            # The channel may send the call twice. A client's own id is passed on, as it may send it again too.
            passed_on = receipt_owed(rpc.service)
            metadata[REQUEST_ID_HEADER] = passed_on.request_id if passed_on else secrets.token_hex(16)
        send = self._connection(rpc.service).unary_unary(
            rpc.path, rpc.request_type.SerializeToString, rpc.response_type.FromString
        )
        with observe(Observed("client", rpc.path, internal=rpc.internal)) as observed:
            metadata |= observed.headers_to_send
            try:
                response: Message = await send(request, metadata=tuple(metadata.items()), timeout=timeout)
            except grpc.aio.AioRpcError as error:
                raise RecalldError.from_rpc(error, f"The {rpc.service} service") from None
        return response

    def time_allowed(self, request: Message, asked: float) -> float:
        """A call that comes with no deadline gets one that fits its size, and a very long one is cut short."""
        longest = self._settings.call_timeout * _LONGEST_DEADLINE
        if asked <= longest:
            return asked
        usual = self._settings.call_timeout * (1 + request.ByteSize() / 1e6)
        return usual if asked == math.inf else min(asked, usual * _LONGEST_DEADLINE)

    def _connection(self, service: str) -> grpc.aio.Channel:
        if service not in self._connections:
            if not self._settings.service_address:
                raise unavailable(f"The {service} service")
            target = self._settings.service_address.replace("{service}", service)
            self._connections[service] = open_channel(target, client_credentials(self._settings, target))
        return self._connections[service]

    async def close(self) -> None:
        for connection in self._connections.values():
            await connection.close()
