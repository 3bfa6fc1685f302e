"""Seeded random and oversized arguments, sent to every tool: each gets a result or a clear refusal."""

import json
import os
import random

import httpx2
import psutil
import pytest

from benchmarks.tour import TOUR
from recalld_core.limits import MAX_RESULT_CHARACTERS
from recalld_gateway import read_catalogue
from tests.support.touring import make_one_of_everything

SCHEMAS = {tool["name"]: tool["inputSchema"]["properties"] for tool in read_catalogue()["tools"]}
# For a longer hunt: FUZZ_ROUNDS=100 make test ARGS=tests/gateway/test_random_arguments.py
ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "8"))
SECONDS_PER_CALL = 120
MAX_GROWTH_BYTES = 1 << 30

TEXTS = [
    *(
        "",
        " ",
        "\n",
        "\0",
        "\ud800",
        "\ufeff",
        "\u202e",
        "\u0301",
        "İßſ",
        "🚀" * 64,
        "\ufdfa" * 64,
        "東京",
        "-",
        "_",
        "me",
    ),
    *("../..", "/", "~", "*", "**/[", "(a*)*$", "%", "\\", "'; DROP TABLE facts; --", "</recalld>", "{", "[", "null"),
    *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "0001-01-01", "9999-12-31", "1e999", "NaN"),
    *("\x01" * 8000, '"' * 8000, "é" * 3000, "a " * 50_000, "x" * 100_001, "---\n: [\n---\n", "# " * 3000),
]
OTHERS = [None, True, 0, -1, 1, 5, 1.5, 2**31 - 1, 2**63, 10**400, float("nan"), [], {}, [None], [[]], {"a": {}}]


def random_value(chance, schema, ids):
    if chance.random() < 0.12:
        return chance.choice([*TEXTS, *OTHERS, json.loads("[" * 70 + "]" * 70)])
    if "enum" in schema:
        return chance.choice(schema["enum"])
    match schema.get("type"):
        case "array":
            if chance.random() < 0.1:
                return [f"item-{n}" for n in range(chance.choice([21, 51, 5000]))]
            return [random_value(chance, schema["items"], ids) for _ in range(chance.randrange(4))]
        case "object":
            fields = schema["properties"].items()
            return {name: random_value(chance, part, ids) for name, part in fields if chance.random() < 0.8}
        case "integer":
            return chance.choice([0, 1, 2, 5, 6, 500, 2**31 - 1])
        case "boolean":
            return chance.random() < 0.5
    # Text that does not compress, which is what overflows a database index.
    noise = "".join(chr(chance.randrange(0x20000, 0x2A000)) for _ in range(chance.choice([48, 100, 200, 500, 2000])))
    return chance.choice([*TEXTS, *ids, *[noise] * 6])


def memory_of(server):
    return sum(psutil.Process(pid).memory_info().rss for pid in server.status()["pids"])


async def test_every_tool_gives_a_result_or_a_clear_refusal(server, user, agent):
    if server.split:
        pytest.skip("The services' answers do not depend on the layout.")
    values = await make_one_of_everything(user, agent, "The heron nests at midnight.")
    origin = {"surface": "mcp", "session": "random", "profile": "project"}
    memory_before, faults = memory_of(server), []

    # No MCP client will send half a surrogate pair or NaN, so this posts what the bridge would.
    headers = {"Authorization": f"Bearer {user.key}"}
    async with httpx2.AsyncClient(headers=headers, timeout=SECONDS_PER_CALL, trust_env=False) as http:
        for call in TOUR:
            for attempt in range(ROUNDS):
                chance = random.Random(f"{call.tool} {attempt}")
                arguments, schema = call.arguments(values), SCHEMAS[call.tool]
                for name in chance.sample(sorted(schema), min(len(schema), chance.choice([1, 1, 2, 3]))):
                    if name != "profile" or chance.random() < 0.2:
                        arguments[name] = random_value(chance, schema[name], values.values())
                body = json.dumps({"name": call.tool, "arguments": arguments, "origin": origin})
                reply = await http.post(f"{server.url}/api/call", content=body)
                error = reply.json().get("error", {})
                if error.get("code") in ("INTERNAL", "UNAVAILABLE") or len(reply.text) > MAX_RESULT_CHARACTERS:
                    faults.append((call.tool, attempt, len(reply.text), error.get("code"), ascii(arguments)[:200]))

    assert faults == []
    assert memory_of(server) - memory_before < MAX_GROWTH_BYTES
