"""The gRPC server: endpoints, health and reflection."""

import asyncio
import math
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import grpc
from google.protobuf.message import Message
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_health.v1.health import SERVICE_NAME as HEALTH_SERVICE
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_reflection.v1alpha import reflection

from recalld.errors import RecalldError
from recalld.transport import LIVENESS, NO_RETRY_TRAILER, SIZE_OPTIONS
from recalld_core.endpoint import Endpoint
from recalld_core.health import Health
from recalld_core.limits import DRAIN_SECONDS
from recalld_core.runtime import Runtime
from recalld_core.settings import StartError
from recalld_core.tls import server_credentials

Context = grpc.aio.ServicerContext[Any, Any]

_WATCH_SECONDS = 1
_OPTIONS = [
    *SIZE_OPTIONS,
    # Otherwise two servers can share a port and split its calls.
    ("grpc.so_reuseport", 0),
    # Clients ping often, to notice a frozen replica.
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.min_ping_interval_without_data_ms", 500),
    ("grpc.http2.max_ping_strikes", 0),
]


class _HealthService:
    """Readiness under the empty name and each service's own, and liveness under `liveness`."""

    def __init__(self, health: Health, services: Collection[str]) -> None:
        self._health = health
        self._names = {"", LIVENESS, *services}

    async def Check(self, request: HealthCheckRequest, context: Context) -> HealthCheckResponse:  # noqa: N802
        if request.service not in self._names:
            await context.abort(grpc.StatusCode.NOT_FOUND, "There is no such service here.")
        return await self._status(request.service)

    async def List(self, request: Message, context: Context) -> Any:  # noqa: N802
        statuses = {name: await self._status(name) for name in self._names}
        return health_pb2.HealthListResponse(statuses=statuses)  # type: ignore[attr-defined]

    async def Watch(self, request: HealthCheckRequest, context: Context) -> AsyncIterator[HealthCheckResponse]:  # noqa: N802
        last = None
        while True:
            if (status := await self._status(request.service)) != last:
                yield (last := status)
            if self._health.draining:
                return
            await asyncio.sleep(_WATCH_SECONDS)

    async def _status(self, name: str) -> HealthCheckResponse:
        if name not in self._names:
            return HealthCheckResponse(status="SERVICE_UNKNOWN")
        return HealthCheckResponse(
            status="SERVING" if name == LIVENESS or await self._health.is_ready() else "NOT_SERVING"
        )


async def _answer(endpoint: Endpoint, runtime: Runtime, request: Message, context: Context) -> Message:
    metadata = dict(iter(context.invocation_metadata() or ()))
    remaining = context.time_remaining()
    timeout = runtime.channel.time_allowed(request, math.inf if remaining is None else remaining)
    try:
        return await endpoint.call(request, metadata, timeout, runtime.admission)
    except RecalldError as error:
        await context.abort(error.status, error.message, (error.to_trailer(), NO_RETRY_TRAILER))


def _build(endpoints: Sequence[Endpoint], runtime: Runtime) -> grpc.aio.Server:
    server = grpc.aio.server(
        options=[
            *_OPTIONS,
            # A client looks its target up again when a connection ends, and so finds new replicas.
            ("grpc.max_connection_age_ms", int(runtime.settings.connection_age * 1000)),
            # While the event loop is busy, calls wait inside gRPC, where admission cannot count them.
            ("grpc.server.max_pending_requests", runtime.admission.limit),
            ("grpc.server.max_pending_requests_hard_limit", runtime.admission.limit),
        ]
    )
    services: dict[str, dict[str, grpc.RpcMethodHandler[Any, Any]]] = {}
    for endpoint in endpoints:
        rpc = endpoint.rpc
        methods = services.setdefault(rpc.descriptor.containing_service.full_name, {})
        methods[rpc.descriptor.name] = grpc.unary_unary_rpc_method_handler(
            partial(_answer, endpoint, runtime),
            rpc.request_type.FromString,
            rpc.response_type.SerializeToString,
        )
    server.add_generic_rpc_handlers(
        [grpc.method_handlers_generic_handler(name, methods) for name, methods in services.items()]
    )
    health_pb2_grpc.add_HealthServicer_to_server(_HealthService(runtime.health, services), server)  # type: ignore[arg-type]
    reflection.enable_server_reflection([*services, HEALTH_SERVICE, reflection.SERVICE_NAME], server)
    return server


@asynccontextmanager
async def serve_grpc(addresses: Sequence[str], endpoints: Sequence[Endpoint], runtime: Runtime) -> AsyncIterator[None]:
    server = _build(endpoints, runtime)
    for address in addresses:
        credentials = server_credentials(runtime.settings, address)
        try:
            server.add_secure_port(address, credentials) if credentials else server.add_insecure_port(address)
        except RuntimeError:
            raise StartError(f"Cannot listen on {address}. Check RECALLD_HOST and RECALLD_GRPC_PORT.") from None
    await server.start()
    try:
        yield
    finally:
        await server.stop(DRAIN_SECONDS)
