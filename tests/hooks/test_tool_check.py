import asyncio
import json

import pytest

from tests.hooks.support import FORCED_PUSH, add_rule, follow, forbid_forced_pushes, match

IN_MIGRATIONS = match("path", "glob", "migrations/**")


def edit(session, path):
    return session.check("Edit", {"file_path": str(session.folder / path), "old_string": "a", "new_string": "b"})


async def test_deny_and_ask_quote_their_rule_and_other_calls_get_no_answer(agent, session):
    await forbid_forced_pushes(agent)
    await add_rule(agent, "pushes", match("input", "contains", "git push"), text="Ask before a push.", effect="ask")
    await follow(await session.prompt(), agent)

    decision, reason = await session.check("Bash", {"command": f"{'echo hello; ' * 50_000}git push --force"})
    assert decision == "deny"
    assert "Never force-push." in reason
    decision, reason = await session.check("Bash", {"command": "git push"})
    assert decision == "ask"
    assert "Ask before a push." in reason
    assert await session.event("PreToolUse", tool_name="Bash", tool_input={"command": "git status"}) == {}


async def test_calls_are_held_for_an_unread_rule_for_one_turn(agent, session):
    rule = await add_rule(agent, "migrations", IN_MIGRATIONS, text="Never edit a migration that has run.")
    await add_rule(agent, "always")

    assert await edit(session, "src/app.py") == (None, "")
    held = await asyncio.gather(edit(session, "migrations/1.sql"), edit(session, "migrations/2.sql"))
    for decision, reason in (*held, await edit(session, "migrations/3.sql")):
        assert decision == "deny"
        assert "Never edit a migration that has run." in reason
        assert "Try again if the call complies" in reason

    await session.event("PostToolBatch", tool_calls=[])
    assert await edit(session, "migrations/1.sql") == (None, "")
    assert (await edit(session.subagent(), "migrations/1.sql"))[0] == "deny"

    await agent.update_rule(id=rule, text="Add a new migration instead.")
    assert "Add a new migration instead." in (await edit(session, "migrations/1.sql"))[1]
    assert "1 unread" in await session.prompt()
    assert await edit(session, "migrations/1.sql") == (None, "")


async def test_a_rule_that_was_read_holds_nothing(agent, session):
    await add_rule(agent, "migrations", IN_MIGRATIONS)
    await follow(await session.prompt(), agent)
    assert await edit(session, "migrations/1.sql") == (None, "")


async def test_long_rules_are_held_a_few_at_a_time_and_none_is_cut(agent, session):
    for name in "ab":
        await add_rule(agent, name, IN_MIGRATIONS, text=f"{'Take care. ' * 700}End of {name}.")
    for name in "ab":
        _, reason = await edit(session, "migrations/1.sql")
        assert f"End of {name}." in reason
        assert len(reason) < 9000
        await session.event("PostToolBatch")
    assert await edit(session, "migrations/1.sql") == (None, "")


async def test_a_prompt_test_keeps_its_result_for_the_turn(agent, session):
    tests = match("tool", "equals", "bash"), match("prompt", "contains", "read only")
    await add_rule(agent, "look-only", *tests, effect="deny")
    await session.prompt("Have a look, read only")
    await session.prompt("<task-notification>done")
    assert await session.subagent().decision("Bash", {"command": "ls"}) == "deny"
    await session.prompt("Now fix it")
    assert await session.decision("Bash", {"command": "ls"}) is None


async def test_recallds_own_tools_are_never_stopped(agent, session):
    await add_rule(agent, "nothing", match("tool", "glob", "*"), effect="deny")
    assert await session.decision("mcp__plugin_recalld_recalld__delete_rule", {"id": "nothing"}) is None
    assert await session.decision("ToolSearch", {"query": "select:mcp__recalld__delete_rule"}) is None
    assert await session.decision("mcp__recalld_lookalike__run", {}) == "deny"


@pytest.mark.parametrize("data", [b"", b"\xff\0", b"{", b"[]", b'{"hook_event_name": 3}', b"[" * 100_000], ids=range(6))
async def test_what_is_no_event_gets_no_answer(session, data):
    assert await session.send(data) == {}


async def test_odd_fields_do_not_get_a_call_past_a_rule(agent, session):
    await forbid_forced_pushes(agent)
    event = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "session_id": [], "cwd": 7, "model": "\0"}
    for tool_input in (FORCED_PUSH | {"description": "half \ud83d"}, [FORCED_PUSH], FORCED_PUSH["command"]):
        answer = await session.send(b"\xef\xbb\xbf" + json.dumps(event | {"tool_input": tool_input}).encode())
        assert answer["hookSpecificOutput"]["permissionDecision"] == "deny"
        assert "systemMessage" not in answer
    assert "no-force-push" in await session.prompt("a NUL \0 in the prompt")


async def test_a_repeated_call_or_a_stop_ends_the_hold_where_no_event_ends_the_turn(agent, session):
    rule = await add_rule(agent, "migrations", IN_MIGRATIONS)
    decisions = [(await edit(session, f"migrations/{number}.sql"))[0] for number in (1, 2, 1, 3)]
    assert decisions == ["deny", "deny", None, None]

    await agent.update_rule(id=rule, text="Add a new migration instead.")
    assert (await edit(session, "migrations/2.sql"))[0] == "deny"
    await session.event("Stop")
    assert await edit(session, "migrations/4.sql") == (None, "")
