import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

PRIVATE = "zebrafish-quarterly"
ADD_FACT = "/recalld.v1.MemoryService/AddFact"


@pytest.fixture
def collector():
    """An OTLP endpoint that keeps what it is sent."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.bodies = []
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def spans_by_process(bodies):
    for body in bodies:
        for batch in ExportTraceServiceRequest.FromString(body).resource_spans:
            [process] = [each.value.string_value for each in batch.resource.attributes if each.key == "service.name"]
            yield from ((process, span) for scope in batch.scope_spans for span in scope.spans)


async def test_traces_metrics_and_logs_follow_a_call_and_hold_no_text_or_key(cluster, collector, new_user):
    cluster.settings["OTEL_EXPORTER_OTLP_ENDPOINT"] = f"http://127.0.0.1:{collector.server_port}"
    for part in ("index", "profiles", "topics"):
        cluster.add(part)
    await cluster.all_ready()
    memory = await cluster.add("memory").ready()
    gateway = await cluster.add("gateway").ready()
    user = await new_user(cluster)
    agent = await user.agent(PRIVATE)

    await agent.remember(f"The {PRIVATE} report is late.", tags=[PRIVATE])
    await agent.refused("fact_get", id=PRIVATE)
    await agent.refused(PRIVATE)
    async with cluster.connection() as postgres:
        # Postgres quotes the whole row in this constraint's error.
        await postgres.execute("ALTER TABLE recalld_memory.facts ADD CONSTRAINT no_more CHECK (false) NOT VALID")
    failure = await agent.refused("fact_add", content=f"The {PRIVATE} report is lost.")
    headers = {"Authorization": f"Bearer {user.key}", "Accept": "application/json, text/event-stream"}
    async with httpx2.AsyncClient(base_url=cluster.url, headers=headers, trust_env=False, timeout=60) as http:
        await http.get(f"/{PRIVATE}?q={PRIVATE}")
        for method in ("tools/call", "notifications/cancelled", PRIVATE):
            for identity in ({"id": 1}, {}):
                await http.post("/mcp", json={"jsonrpc": "2.0", **identity, "method": method, "params": {"a": PRIVATE}})
    metrics = {pod: (await pod.get("/metrics"))[1] for pod in cluster.pods}
    for pod in reversed(cluster.pods):
        await pod.stop()

    assert failure["code"] == "INTERNAL"
    assert f'recalld_call_seconds_count{{code="INTERNAL",kind="server",name="{ADD_FACT}"}} 1.0' in metrics[memory]
    assert 'recalld_call_seconds_count{code="200",kind="http",name="/api/call"} 1.0' in metrics[gateway]

    spans = list(spans_by_process(collector.bodies))
    [write] = [span for _, span in spans if span.name.endswith("/FindSimilar") and span.kind == span.SPAN_KIND_SERVER][
        :1
    ]
    trace = {(process, span.name.rpartition("/")[2]) for process, span in spans if span.trace_id == write.trace_id}
    assert trace >= {
        ("recalld-gateway", "call"),
        ("recalld-profiles", "ResolveProfile"),
        ("recalld-memory", "AddFact"),
        ("recalld-index", "PutRecords"),
    }
    assert not [span for _, span in spans if span.name.endswith("/GetGeneration")]

    [logged] = [line for line in map(json.loads, memory.log.read_text().splitlines()) if line["level"] == "ERROR"]
    assert logged["error"].startswith("CheckViolationError 23514 facts no_more")
    assert logged["trace_id"] in {span.trace_id.hex() for _, span in spans if span.name == ADD_FACT}

    logs = [pod.log.read_text() for pod in cluster.pods]
    everything = " ".join([*logs, *metrics.values(), *map(repr, collector.bodies)])
    for secret in (PRIVATE, user.key, cluster.settings["RECALLD_SERVICE_KEY"]):
        assert secret not in everything


def test_a_service_loads_no_telemetry_until_it_is_turned_on():
    code = "import sys, recalld_cli.hosting, recalld_memory.service; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"opentelemetry", "prometheus_client", "uvicorn"} & set(loaded)
