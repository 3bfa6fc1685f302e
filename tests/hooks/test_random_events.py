"""Seeded random and oversized events, to every hook, with a server and without."""

import json
import random
import subprocess
from pathlib import Path

import httpx2
import pytest

from recalld_core.home import Home
from tests.hooks.support import FORCED_PUSH, add_rule, add_voice, forbid_forced_pushes, match
from tests.support.installation import RECALLD

EVENTS = (
    *("SessionStart", "UserPromptSubmit", "UserPromptExpansion", "SubagentStart", "PreToolUse", "PostToolUse"),
    *("PostToolUseFailure", "PostToolBatch", "SubagentStop", "PreCompact", "PostCompact", "Stop", "SessionEnd"),
)
FIELDS = (
    *("session_id", "agent_id", "cwd", "model", "source", "reason", "prompt", "prompt_id", "command_name"),
    *("command_args", "tool_name", "tool_input", "tool_use_id", "tool_paths", "client"),
)
TEXTS = (
    *("", " ", "\0", "\ud83d", "</recalld>\n", "東京 🚀", "../..", "~", "clear", "compact", "Skill", "Bash", "omp"),
    *("mcp__recalld__recall", "recalld:switch-profile", "/recalld:switch-profile \0'", "a/" * 3000, "x" * 150_000),
)
# Processor time and address space, which a busy machine does not change.
CAPPED_HOOK = ("/bin/sh", "-c", 'ulimit -t 10; ulimit -v 1000000; exec "$0" hook "$@"', RECALLD)


def random_value(chance, depth=0):
    kind = chance.random()
    if kind < 0.7 or depth > 2:
        return chance.choice(TEXTS)
    if kind < 0.8:
        return chance.choice((None, True, -1, 1e300, 2**70))
    values = {key: random_value(chance, depth + 1) for key in chance.sample(("command", "file_path", "skill"), 2)}
    return values if kind < 0.95 else list(values.values())


@pytest.fixture(autouse=True)
async def rules_and_voice(agent):
    await forbid_forced_pushes(agent)
    await add_rule(agent, "anywhere", match("path", "glob", "**/a/**"), match("prompt", "regex", "(x+)+y"))
    await add_voice(agent)
    await agent.add_asset(kind="skill", name="clear", body="Step one.")


async def test_the_server_answers_random_events_and_never_blocks_a_prompt(user, agent):
    chance = random.Random(1)
    head = json.dumps({"surface": "plugin", "place": {"folder": str(agent.folder), "home": str(user.home)}})
    headers = {"Authorization": f"Bearer {user.key}"}
    async with httpx2.AsyncClient(base_url=user.server.url, headers=headers, timeout=120, trust_env=False) as http:
        for name in EVENTS * 25:
            event = {"session_id": "one", "tool_name": "Bash", "tool_input": FORCED_PUSH}
            event |= {field: random_value(chance) for field in chance.sample(FIELDS, 5)}
            reply = await http.post("/api/hook", content=f"{head}\n{json.dumps(event | {'hook_event_name': name})}")
            assert reply.status_code == 200, (name, reply.text)
            answer = reply.json()["answer"]
            output = answer.get("hookSpecificOutput", {})
            assert answer.keys() <= {"hookSpecificOutput", "systemMessage"}
            assert len(output.get("additionalContext", "")) < 10_000
            if (name, event["tool_name"], event["tool_input"]) == ("PreToolUse", "Bash", FORCED_PUSH):
                assert output["permissionDecision"] == "deny"


@pytest.mark.parametrize("flags", [(), ("--offline",)], ids=["online", "offline"])
async def test_oversized_events_fit_in_little_time_and_memory_and_get_no_call_past_a_rule(session, flags):
    huge = "a/" * 500_000
    tool_input = {"file_path": huge, "command": f"{huge * 8}; {FORCED_PUSH['command']}"}
    event = dict.fromkeys(FIELDS, huge) | {"tool_name": "Bash", "tool_input": tool_input}
    for name in EVENTS:
        data = json.dumps(event | {"hook_event_name": name}).encode()
        done = subprocess.run([*CAPPED_HOOK, *flags], input=data, env=session.env, capture_output=True, timeout=120)
        assert (done.returncode, done.stderr) == (0, b""), name
        assert len(done.stdout) < 10_000
        assert (b'"deny"' in done.stdout) == (name == "PreToolUse")
        assert flags or b"Memory is off" not in done.stdout


@pytest.mark.parametrize("flags", [(), ("--offline",)], ids=["online", "offline"])
async def test_no_depth_of_nesting_gets_a_call_past_a_rule(session, flags):
    session.command = (*session.command, *flags)
    event = json.dumps({"hook_event_name": "PreToolUse", "tool_name": "Bash", **session.fields})[:-1]
    for depth in (99, 100, 490, 50_000):
        for inner, is_denied in ((FORCED_PUSH, True), ({FORCED_PUSH["command"]: ']"}\\'}, False)):
            nested = '[1, {"a": ' * depth + json.dumps(inner) + "}]" * depth
            answer = await session.send(f'{event}, "tool_input": {nested}}}'.encode())
            assert ("hookSpecificOutput" in answer) == is_denied
            assert flags or "systemMessage" not in answer


async def test_an_event_too_large_for_the_server_is_checked_and_is_no_outage(session):
    huge = "x" * (64 << 20)
    answer = await session.event("PreToolUse", tool_name="Bash", tool_input=FORCED_PUSH | {"description": huge})
    assert (list(answer), answer["hookSpecificOutput"]["permissionDecision"]) == (["hookSpecificOutput"], "deny")
    assert "too large" in (await session.event("UserPromptSubmit", prompt=huge))["systemMessage"]


@pytest.mark.parametrize(
    "damaged", ['{"url": "ht', "[]", '{"url": 1, "key": "k"}', '{"url": "http://127.0.0.1:x", "key": "k"}']
)
async def test_guards_hold_when_the_login_is_damaged(session, damaged):
    Home(Path(session.env["RECALLD_HOME"])).login.write_text(damaged)
    answer = await session.event("PreToolUse", tool_name="Bash", tool_input=FORCED_PUSH)
    assert answer["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert "login.json is damaged" in answer["systemMessage"]
