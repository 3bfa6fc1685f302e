import json
import subprocess

import httpx2
import pytest

from recalld_gateway import read_catalogue
from tests.support.installation import RECALLD

TEXT = "Cœur → 東京 🚀"
PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


@pytest.mark.parametrize(("mode", "version"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])
@pytest.mark.parametrize("way", ["agent", "chat"])
async def test_both_transports_serve_both_protocol_eras(user, way, mode, version):
    agent = await getattr(user, way)(mode=mode)
    await agent.create_profile(name="p")

    fact_id = await agent.remember(TEXT, profile="p")

    assert agent.client.protocol_version == version
    assert "`recall`" in agent.client.instructions
    assert (await agent.fact_get(id=fact_id, profile="p"))["fact"]["content"] == TEXT
    listed = (await agent.client.list_tools()).tools
    assert [tool.model_dump(by_alias=True, exclude_none=True) for tool in listed] == read_catalogue()["tools"]


async def test_the_bridge_narrows_its_tools(user):
    agent = await user.agent("project", "--toolsets", "memory", "--read-only")

    listed = {tool.name for tool in (await agent.client.list_tools()).tools}

    assert listed == {"recall", "fact_search", "fact_get", "fact_list", "list_conflicts"}
    assert (await agent.refused("fact_add", content="x"))["code"] == "PERMISSION_DENIED"


async def test_the_bridge_survives_bad_lines_in_any_locale_and_exits_with_its_client(user):
    call = {**PING, "id": 2, "method": "tools/call", "params": {"name": "fact_add", "arguments": {"content": TEXT}}}
    lines = [b"{oops", b"", b"\xff", b"[" * 100_000, b"[]", json.dumps(call, ensure_ascii=False).encode()]
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONIOENCODING": "cp1252"}

    done = subprocess.run(
        [RECALLD, "mcp"], input=b"\r\n".join(lines), capture_output=True, cwd=user.folder("é"), env=user.env | locale
    )

    *errors, answer = map(json.loads, done.stdout.splitlines())
    assert [error["error"]["code"] for error in errors] == [-32700, -32700, -32700, -32600]
    assert json.loads(answer["result"]["content"][0]["text"])["fact"]["content"] == TEXT
    assert (done.returncode, done.stderr) == (0, b"")
    assert await (await user.agent("é")).recalled("Tokyo")


async def test_the_bridge_starts_the_server_and_outlives_it(own_server, new_user):
    server = own_server().up()
    user = await new_user(server)
    server.down()

    agent = await user.agent(env={"RECALLD_HOME": str(server.home.root)})
    fact_id = await agent.remember("The staging host is heron.")
    await agent.fact_delete(id=await agent.remember("The staging host is crane."))
    server.down()

    assert await agent.recalled("staging host") == [fact_id]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Authorization": ""}, 401),
        ({"Authorization": "Bearer recalld_wrong"}, 401),
        ({"Host": "rebound.example"}, 421),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
    ],
)
async def test_http_needs_a_key_and_its_own_host_and_origin(server, user, headers, status):
    usual = {"Authorization": f"Bearer {user.key}", "Accept": "application/json, text/event-stream"}

    async with httpx2.AsyncClient(timeout=120, trust_env=False) as http:
        assert (await http.post(f"{server.url}/mcp", json=PING, headers=usual | headers)).status_code == status
