"""OpenTelemetry traces, sent by OTLP as the standard OTEL_* variables say."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from opentelemetry import trace
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from recalld import VERSION
from recalld.errors import Code
from recalld_core import logs
from recalld_core.telemetry import Observed, observers

_PARENT_HEADER = "traceparent"
_KINDS = {"http": trace.SpanKind.SERVER, "server": trace.SpanKind.SERVER, "client": trace.SpanKind.CLIENT}
# A refusal of bad input is the server at work, and no fault of its own.
_FAULTS = (Code.INTERNAL, Code.UNAVAILABLE, Code.DEADLINE_EXCEEDED, Code.RESOURCE_EXHAUSTED, "500", "503")
_propagator = TraceContextTextMapPropagator()


@contextmanager
def tracing(process_name: str) -> Iterator[None]:
    defaults = Resource.create({"service.name": process_name, "service.version": VERSION})
    # It is not made the global provider: libraries would add spans of their own, with users' text in them.
    provider = TracerProvider(resource=defaults.merge(OTELResourceDetector().detect()), shutdown_on_exit=False)
    provider.add_span_processor(BatchSpanProcessor(_exporter()))
    observers.append(partial(_span, provider.get_tracer("recalld")))
    try:
        yield
    finally:
        provider.shutdown()


def _exporter() -> SpanExporter:
    if (
        os.environ.get("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL") or os.environ.get("OTEL_EXPORTER_OTLP_PROTOCOL")
    ) == "grpc":
        from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter as OverGrpc

        return OverGrpc()
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter as OverHttp

    return OverHttp()


@contextmanager
def _span(tracer: trace.Tracer, call: Observed) -> Iterator[None]:
    header = call.received_headers.get(_PARENT_HEADER)
    parent = _propagator.extract({_PARENT_HEADER: header}) if isinstance(header, str) else None
    if call.internal and not trace.get_current_span(parent).get_span_context().is_valid:
        yield
        return
    # An exception's text may quote a user's.
    with tracer.start_as_current_span(
        call.name, parent, _KINDS[call.kind], record_exception=False, set_status_on_exception=False
    ) as span:
        _propagator.inject(call.headers_to_send)
        token = logs.trace_id.set(trace.format_trace_id(span.get_span_context().trace_id))
        try:
            yield
        finally:
            logs.trace_id.reset(token)
            span.update_name(call.name)
            span.set_attribute("recalld.code", str(call.code))
            if call.code in _FAULTS:
                span.set_status(trace.StatusCode.ERROR)
