"""A typed async client for recalld's public gRPC port."""

import secrets
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, Self
from urllib.parse import quote

import grpc

from recalld.errors import RecalldError
from recalld.stubs import Stubs
from recalld.transport import PROFILE_HEADER, REQUEST_ID_HEADER, open_channel


class Client(Stubs):
    """Each service is an attribute: `await client.memory.AddFact(AddFactRequest(content="…"))`.

    A call takes `timeout` and `metadata` as in grpc, and raises RecalldError. One whose server goes away is sent
    again, under a request id that keeps it from writing twice. For TLS, pass `grpc.ssl_channel_credentials()`.
    """

    def __init__(
        self, target: str, key: str, *, profile: str = "", credentials: grpc.ChannelCredentials | None = None
    ) -> None:
        self._channel = open_channel(target, credentials)
        headers = {"authorization": f"Bearer {key.strip()}", PROFILE_HEADER: quote(profile)}
        super().__init__(_Calls(self._channel, headers, f"recalld at {target}"))

    async def close(self) -> None:
        await self._channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


class _Calls:
    """Stands in for the channel, of which generated stubs use one method."""

    def __init__(self, channel: grpc.aio.Channel, headers: dict[str, str], server: str) -> None:
        self._channel = channel
        self._headers = headers
        self._server = server

    def unary_unary(self, path: str, **codecs: Any) -> Callable[..., Awaitable[Any]]:
        send = self._channel.unary_unary(path, **codecs)

        async def call(request: Any, *, metadata: Iterable[tuple[str, str]] | None = None, **options: Any) -> Any:
            headers = {**self._headers, REQUEST_ID_HEADER: secrets.token_hex(16), **dict(iter(metadata or ()))}
            try:
                return await send(request, metadata=tuple(headers.items()), **options)
            except grpc.aio.AioRpcError as error:
                raise RecalldError.from_rpc(error, self._server) from None

        return call
