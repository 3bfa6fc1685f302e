"""The operator's port: Prometheus metrics, and probes that work whether or not gRPC uses TLS."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress

from prometheus_client import CONTENT_TYPE_LATEST, Gauge, Histogram, disable_created_metrics, generate_latest
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from recalld.errors import RecalldError
from recalld_core import outbox
from recalld_core.database import Database
from recalld_core.deadlines import deadline
from recalld_core.http_server import bind_port, serve_asgi
from recalld_core.runtime import Runtime
from recalld_core.telemetry import Observed, observers

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10)
_SCRAPE_SECONDS = 2

_call_seconds = Histogram("recalld_call_seconds", "How long calls took.", ["kind", "name", "code"], buckets=_BUCKETS)
_calls_in_hand = Gauge("recalld_calls_in_hand", "Calls that were admitted and are not yet answered.")
_backlog = Gauge("recalld_outbox_entries", "Work that committed writes still owe.", ["service", "task"])
_failing = Gauge("recalld_outbox_failing_entries", "Entries that failed, outages aside.", ["service", "task"])


@asynccontextmanager
async def serve_monitoring(runtime: Runtime, port: int) -> AsyncIterator[None]:
    async def metrics(request: Request) -> Response:
        _calls_in_hand.set(runtime.admission.in_hand)
        _backlog.clear()
        _failing.clear()
        await asyncio.gather(*(_measure_outbox(*each) for each in runtime.databases.items()))
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)

    async def ready(request: Request) -> Response:
        return PlainTextResponse("ok") if await runtime.health.is_ready() else PlainTextResponse("not ready", 503)

    disable_created_metrics()  # type: ignore[no-untyped-call]
    observers.append(_timed)
    app = Starlette(
        routes=[Route("/metrics", metrics), Route("/readyz", ready), Route("/livez", PlainTextResponse("ok"))]
    )
    async with serve_asgi(app, [bind_port(runtime.settings.host, port, "RECALLD_METRICS_PORT")]):
        yield


@contextmanager
def _timed(call: Observed) -> Iterator[None]:
    started = time.perf_counter()
    try:
        yield
    finally:
        _call_seconds.labels(call.kind, call.name, call.code).observe(time.perf_counter() - started)


async def _measure_outbox(service: str, database: Database) -> None:
    # The other metrics matter most when the database is down.
    with suppress(RecalldError):
        async with deadline(_SCRAPE_SECONDS, "The database"):
            for task, entries, failing in await database.all(outbox.sql.backlog):
                _backlog.labels(service, task).set(entries)
                _failing.labels(service, task).set(failing)
