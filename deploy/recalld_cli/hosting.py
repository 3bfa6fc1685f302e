"""`recalld serve`: run services, the gateway or both in this process, until it is told to stop."""

import asyncio
import gc
import importlib
import logging
import os
import signal
from collections.abc import Sequence
from contextlib import suppress

import uvloop

from recalld_core.contract import SERVICES
from recalld_core.heap import trim_heap
from recalld_core.home import Home
from recalld_core.logs import start_logging
from recalld_core.runtime import Runtime
from recalld_core.serving import serve_grpc
from recalld_core.settings import Settings

GATEWAY = "gateway"
PARTS = (*SERVICES, GATEWAY)

# One call to the gateway may become several at once to a service.
_FAN_OUT = 4
_OBJECTS_PER_COLLECTION = 20_000
_TRIM_SECONDS = 30

logger = logging.getLogger(__name__)


def serve(parts: Sequence[str], settings: Settings) -> None:
    start_logging(settings)
    uvloop.run(_serve(parts, settings))


async def _serve(parts: Sequence[str], settings: Settings) -> None:
    runtime = Runtime(settings)
    try:
        with suppress(asyncio.CancelledError):
            await _run(runtime, parts)
    finally:
        # Not `async with`: a task group on the stack would wrap a start-up fault in an exception group.
        await runtime.aclose()


async def _run(runtime: Runtime, parts: Sequence[str]) -> None:
    name = "recalld" if len(parts) == len(PARTS) else f"recalld-{'-'.join(parts)}"
    stop = asyncio.Event()
    task = asyncio.current_task()
    assert task
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(
            number, lambda: stop.set() if runtime.health.started else task.cancel()
        )
    if GATEWAY not in parts:
        runtime.admission.limit *= _FAN_OUT
    await _start_observing(runtime, name)
    await _start(runtime, parts)
    # What start-up made lasts, so collections need not walk it; and a call's objects are gone before one is due.
    gc.freeze()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    runtime.keep_running(_keep_heap_trim)
    runtime.health.started = True
    logger.info("%s is ready", name)
    await stop.wait()
    logger.info("%s is stopping", name)
    runtime.health.draining = True
    await asyncio.sleep(runtime.settings.drain_delay)


async def _keep_heap_trim() -> None:
    """Loading the model frees 40 MiB, and an import or a large document may free as much."""
    while True:
        await asyncio.to_thread(trim_heap)
        await asyncio.sleep(_TRIM_SECONDS)


async def _start_observing(runtime: Runtime, name: str) -> None:
    """Tracing and metrics are imported only when they are turned on."""
    if os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT") or os.environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"):
        from recalld_core.tracing import tracing

        runtime.enter_context(tracing(name))
    if port := runtime.settings.metrics_port:
        from recalld_core.monitoring import serve_monitoring

        await runtime.enter_async_context(serve_monitoring(runtime, port))


async def _start(runtime: Runtime, parts: Sequence[str]) -> None:
    for part in parts:
        # Imported by name, so that a process loads only what it runs.
        await importlib.import_module(f"recalld_{part}.service").start(runtime)
    settings = runtime.settings
    host = f"[{settings.host.strip('[]')}]" if ":" in settings.host else settings.host
    addresses = [settings.grpc_listen or f"{host}:{settings.grpc_port}"]
    if GATEWAY in parts and settings.tls_cert:
        home = Home(settings.home)
        home.run.mkdir(mode=0o700, parents=True, exist_ok=True)
        addresses.append(home.plain_grpc)
    endpoints = runtime.public_endpoints() if GATEWAY in parts else list(runtime.channel.hosted.values())
    await runtime.enter_async_context(serve_grpc(addresses, endpoints, runtime))
