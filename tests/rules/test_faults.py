"""Rules and approvals across gateway replicas, and while the index or Redis is away."""

import json
from contextlib import asynccontextmanager, contextmanager

import httpx2
import pytest

from tests.rules.support import Person, slugs
from tests.support.installation import Installation
from tests.support.replicas import process_of, second_gateway
from tests.support.waiting import eventually

UV = "Install Python packages with uv, never with pip."
CREATING = {"name": "create_rule", "arguments": {"text": UV, "profile": "shop"}}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A process for each part, so that one can be paused."""
    installation = Installation(tmp_path_factory.mktemp("parts"), split=True, RECALLD_CALL_TIMEOUT="20")
    try:
        yield installation.up()
    finally:
        installation.down()


@contextmanager
def paused(process):
    process.suspend()
    try:
        yield
    finally:
        process.resume()


@asynccontextmanager
async def client_of(socket, user):
    headers = {"Authorization": f"Bearer {user.key}", "Accept": "application/json, text/event-stream"}
    transport = httpx2.AsyncHTTPTransport(uds=str(socket))
    async with httpx2.AsyncClient(
        transport=transport, base_url="http://localhost", headers=headers, timeout=120
    ) as http:
        yield http


@pytest.fixture
async def replicas(server, user, dashboard):
    """HTTP clients of the server's gateway and of a second one."""
    async with (
        second_gateway(server) as socket,
        client_of(server.home.gateway_socket, user) as one,
        client_of(socket, user) as other,
    ):
        yield one, other


def rpc(**message):
    return {"jsonrpc": "2.0", **message}


async def test_one_replica_takes_the_answer_to_anothers_question(replicas):
    one, other = replicas
    body = CREATING | {"origin": {"surface": "mcp"}}

    question = (await one.post("/api/call", json=body | {"asking": [True, None]})).json()
    done = await other.post("/api/call", json=body | {"asking": [True, [question["state"], True]]})

    assert done.json()["rule"]["confirmation"] == "client"


async def test_a_2025_clients_answer_finds_its_call_on_another_replica(replicas):
    one, other = replicas
    hello = {
        "protocolVersion": "2025-06-18",
        "capabilities": {"elicitation": {}},
        "clientInfo": {"name": "t", "version": "1"},
    }
    greeted = await other.post("/mcp", json=rpc(id=1, method="initialize", params=hello))
    headers = {"Mcp-Session-Id": greeted.headers["mcp-session-id"], "Mcp-Protocol-Version": "2025-06-18"}

    async with one.stream(
        "POST", "/mcp", json=rpc(id=2, method="tools/call", params=CREATING), headers=headers
    ) as reply:
        events = (json.loads(line[5:]) async for line in reply.aiter_lines() if line.startswith("data:"))
        question = await anext(events)
        answered = await other.post("/mcp", json=rpc(id=question["id"], result={"action": "accept"}), headers=headers)
        [result] = [event["result"] async for event in events]

    assert answered.status_code == 202
    assert json.loads(result["content"][0]["text"])["rule"]["confirmation"] == "client"


async def test_people_are_asked_while_redis_is_mute(server, user, dashboard):
    person = Person()
    chat = await user.chat(mode="legacy", elicitation_callback=person)
    bridge = await user.agent(mode="legacy", elicitation_callback=person)

    with paused(process_of(server, "valkey-server")):
        created = await chat.create_rule(text=UV, slug="uv", profile="shop")
        deleted = await bridge.delete_rule(id="uv")

    assert created["rule"]["confirmation"] == deleted["rule"]["confirmation"] == "client"


async def test_rules_bind_and_a_repeat_is_caught_while_the_index_is_mute(server, agent, dashboard):
    with paused(process_of(server, "index")):
        created = await agent.create_rule(text=UV, slug="uv")
        error = await agent.refused("propose_rule", text=UV.upper())
        assert [rule.slug for rule in (await dashboard.ListBindingRules()).rules] == slugs(await agent.read_rules())

    assert (created["rule"]["status"], created["indexed"]) == ("active", False)
    assert (error["code"], error["similarity"]) == ("CONFLICT_SUGGESTED", 1)

    async def rewording_is_caught():
        result = await agent.attempt("propose_rule", text="Always install Python packages with uv, not pip.")
        return result.get("error", {}).get("code") == "CONFLICT_SUGGESTED"

    await eventually(rewording_is_caught)
