"""`recalld serve`: run services, the gateway or both in this process, until it is told to stop."""

import asyncio
import importlib
import logging
import signal
from collections.abc import Sequence

import uvloop

from recalld_core.contract import SERVICES
from recalld_core.runtime import Runtime
from recalld_core.serving import serve_grpc
from recalld_core.settings import Settings

GATEWAY = "gateway"
PARTS = (*SERVICES, GATEWAY)


def serve(parts: Sequence[str], settings: Settings) -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(name)s %(message)s")
    uvloop.run(_serve(parts, settings))


async def _serve(parts: Sequence[str], settings: Settings) -> None:
    stop = asyncio.Event()
    async with Runtime(settings) as runtime:
        for part in parts:
            # Imported by name, so that a process loads only what it runs.
            await importlib.import_module(f"recalld_{part}.service").start(runtime)
        endpoints = runtime.public_endpoints() if GATEWAY in parts else list(runtime.channel.hosted.values())
        address = settings.grpc_listen or f"{settings.host}:{settings.grpc_port}"
        await runtime.enter_async_context(serve_grpc(address, endpoints, runtime.channel))
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        await stop.wait()
