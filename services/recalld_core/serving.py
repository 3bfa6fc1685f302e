"""The gRPC server: endpoints, health and reflection."""

import math
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import grpc
from google.protobuf.message import Message
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from recalld.errors import RecalldError
from recalld_core.channel import GRPC_OPTIONS, Channel
from recalld_core.endpoint import Endpoint

_DRAIN_SECONDS = 10


async def _answer(
    endpoint: Endpoint, channel: Channel, request: Message, context: grpc.aio.ServicerContext[Any, Any]
) -> Message:
    metadata = dict(iter(context.invocation_metadata() or ()))
    remaining = context.time_remaining()
    timeout = channel.time_allowed(request, math.inf if remaining is None else remaining)
    try:
        return await endpoint.call(request, metadata, timeout)
    except RecalldError as error:
        await context.abort(error.status, error.message, (error.to_trailer(),))


@asynccontextmanager
async def serve_grpc(address: str, endpoints: Sequence[Endpoint], channel: Channel) -> AsyncIterator[None]:
    # Without the second option, two servers can share a port and split its calls.
    server = grpc.aio.server(options=[*GRPC_OPTIONS, ("grpc.so_reuseport", 0)])
    services: dict[str, dict[str, grpc.RpcMethodHandler[Any, Any]]] = {}
    for endpoint in endpoints:
        rpc = endpoint.rpc
        methods = services.setdefault(rpc.descriptor.containing_service.full_name, {})
        methods[rpc.descriptor.name] = grpc.unary_unary_rpc_method_handler(
            partial(_answer, endpoint, channel),
            rpc.request_type.FromString,
            rpc.response_type.SerializeToString,
        )
    server.add_generic_rpc_handlers(
        [grpc.method_handlers_generic_handler(name, methods) for name, methods in services.items()]
    )

    checks = health.aio.HealthServicer()
    for name in services:
        await checks.set(name, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    reflection.enable_server_reflection([*services, health.SERVICE_NAME, reflection.SERVICE_NAME], server)

    server.add_insecure_port(address)
    await server.start()
    try:
        yield
    finally:
        await checks.enter_graceful_shutdown()
        await server.stop(_DRAIN_SECONDS)
