"""Hooks as the plugin runs them against the local server, and while parts of it are gone."""

import asyncio
import json
import os
import signal
import socket
import subprocess
from contextlib import contextmanager

import httpx2
import pytest
from redis import Redis

from recalld_cli.local.launch import valkey_url
from recalld_cli.local.processes import Roster
from recalld_core.home import Home
from tests.hooks.support import (
    AS_THE_PLUGIN,
    FORCED_PUSH,
    Session,
    add_rule,
    add_voice,
    follow,
    forbid_forced_pushes,
    match,
)
from tests.support.git import git, make_repository
from tests.support.installation import RECALLD


@pytest.fixture(scope="module")
def local_options():
    return {"split": True, "RECALLD_NOTICE_TIMEOUT": "4"}


@pytest.fixture
def user(local_user):
    return local_user


@pytest.fixture
async def session(user, agent):
    session = Session(user.env, agent.folder, AS_THE_PLUGIN)
    await session.event("SessionStart", source="startup")
    return session


@contextmanager
def paused(installation, *parts):
    pids = [Roster(installation.home).running()[part] for part in parts]
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGCONT)


async def test_the_usual_path_needs_no_python_and_leaves_no_prompt_behind(local, agent, session):
    await add_rule(agent, "secretive", match("prompt", "contains", "xylo"), match("tool", "glob", "*"), effect="deny")
    session.env["PATH"] = "/usr/bin:/bin"
    assert "secretive" in await session.prompt("The xylophone is out of tune.")
    assert await session.decision("Bash", {"command": "ls"}) == "deny"
    assert await session.send(b"not an event") == {}

    assert (local.home.hooks / "curl.conf").stat().st_mode & 0o077 == 0
    redis = Redis.from_url(valkey_url(local.home))
    assert all(redis.ttl(key) > 0 for key in redis.scan_iter())
    kept = [str(redis.hgetall(key)).encode() for key in redis.scan_iter() if redis.type(key) == b"hash"]
    files = [path for folder in (local.home.hooks, local.home.logs) for path in folder.rglob("*") if path.is_file()]
    assert not any(b"xylophone" in data for data in (*kept, *(path.read_bytes() for path in files)))


async def test_hooks_work_without_curl(agent, session):
    await forbid_forced_pushes(agent)
    session.env["PATH"] = session.env["PATH"].partition(":")[0]
    assert await session.decision("Bash", FORCED_PUSH) == "deny"


async def test_the_gateway_looks_at_no_folder_for_a_call_over_tcp(local, user):
    headers = {"Authorization": f"Bearer {user.key}"}
    async with httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False) as http:
        assert (await http.post(f"{local.url}/api/hook/local")).status_code == 403


async def test_guards_hold_while_the_server_is_down_and_a_session_start_brings_it_up(local, user, agent, session):
    tests = match("tool", "equals", "Write"), match("prompt", "contains", "careful")
    await add_rule(agent, "careful", *tests, effect="ask")
    await session.prompt("Be careful")
    await forbid_forced_pushes(agent)
    local.down()

    first = await session.event("PreToolUse", tool_name="Bash", tool_input=FORCED_PUSH)
    assert "Never force-push." in first["hookSpecificOutput"]["permissionDecisionReason"]
    assert "Memory is off" in first["systemMessage"]
    assert await session.decision("Write", {"file_path": "a"}) == "ask"
    assert await session.event("UserPromptSubmit", prompt="Go wild") == {}
    assert await session.decision("Write", {"file_path": "a"}) is None
    assert await Session(user.env, agent.folder, AS_THE_PLUGIN).decision("Bash", FORCED_PUSH) == "deny"
    assert await Session(user.env, user.folder("other"), AS_THE_PLUGIN).decision("Bash", FORCED_PUSH) is None
    assert not local.status()["running"]

    assert await session.event("SessionStart", source="resume") == {}
    assert await session.decision("Write", {"file_path": "a"}) is None
    assert "no-force-push" in await session.prompt()


async def test_guards_hold_while_the_gateway_is_mute(local, agent, session):
    await forbid_forced_pushes(agent)
    session.env["RECALLD_HOOK_TIMEOUT"] = "1"
    with paused(local, "gateway"):
        assert await session.decision("Bash", FORCED_PUSH) == "deny"
        assert await session.event("UserPromptSubmit", prompt="hello") == {}


async def test_guards_hold_while_the_rules_service_is_mute(local, agent, session):
    await add_rule(
        agent, "careful", match("tool", "equals", "Bash"), match("prompt", "contains", "care"), effect="deny"
    )
    sessions = session, Session(session.env, agent.folder)
    for one in sessions:
        await one.prompt("Go wild")
    with paused(local, "rules"):
        notices = await asyncio.gather(*(one.prompt("Take care") for one in sessions))
        decisions = await asyncio.gather(*(one.decision("Bash", {"command": "ls"}) for one in sessions))
    assert decisions == ["deny", "deny"]
    assert all("Rules: they could not be loaded." in notice for notice in notices)


async def test_prompts_get_their_rules_while_other_services_are_mute(local, agent, session):
    await add_rule(agent, "small-commits")
    await add_voice(agent)
    with paused(local, "voice", "index", "recall", "topics"):
        notice = await session.prompt("What do we know about commits?")
    assert "1 applies (small-commits)" in notice
    assert "Voice" not in notice


async def test_without_redis_tools_work_and_guards_hold_and_its_loss_only_repeats_things(local, agent, session):
    tests = match("input", "contains", "rm "), match("prompt", "contains", "careful")
    await add_rule(agent, "careful", *tests, effect="deny")
    await add_rule(agent, "reading", match("tool", "equals", "Read"))
    notice = await session.prompt("Be careful")

    with paused(local, "valkey"):
        [read], *decisions, untracked = await asyncio.gather(
            follow(notice, agent),
            session.decision("Bash", {"command": "rm x"}),
            session.decision("Read", {"file_path": "x"}),
            session.prompt("Be careful"),
        )
    assert len(read["rules"]) == 2
    assert decisions == ["deny", None]
    assert "2 unread" in untracked

    await follow(notice, agent)
    assert "All read" in await session.prompt("Be careful")
    Redis.from_url(valkey_url(local.home)).flushall()
    assert await session.decision("Bash", {"command": "rm x"}) == "deny"
    assert "2 unread" in await session.prompt("Be careful")


async def test_a_remote_server_that_is_mute_and_then_gone_is_mentioned_once(tmp_path):
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "RECALLD_HOME": str(tmp_path)}
    session = Session(env, tmp_path, AS_THE_PLUGIN)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        Home(tmp_path).login.write_text(json.dumps({"url": f"http://127.0.0.1:{mute.getsockname()[1]}", "key": "k"}))
        answers = [await session.event(name, prompt="hi") for name in ("SessionStart", "UserPromptSubmit")]
    answers += [await session.event(name, prompt="hi") for name in ("SessionStart", "PreToolUse", "SessionEnd")]
    assert [list(answer) for answer in answers] == [["systemMessage"], [], [], [], []]


async def test_fifty_hooks_leave_no_process_behind(session):
    event = json.dumps({"hook_event_name": "UserPromptSubmit", "prompt": "hi", **session.fields}).encode()
    for cycle in range(50):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(session.command, env=session.env, start_new_session=True, **pipes) as hook:
            hook.communicate(event if cycle % 5 else event[: cycle + 1], timeout=120)
        assert hook.returncode == 0
        with pytest.raises(ProcessLookupError):
            os.killpg(hook.pid, 0)


async def test_a_folder_with_no_copy_yet_gets_that_of_its_repository_or_chosen_profile(user, agent):
    make_repository(agent.folder)
    git(agent.folder, "worktree", "add", str(user.home / "tree"))
    await forbid_forced_pushes(agent)
    await agent.create_profile(name="chosen")
    await forbid_forced_pushes(agent, profile="chosen")
    chosen = user.env | {"RECALLD_PROFILE": "chosen"}
    await Session(chosen, user.folder("here")).prompt()
    make_repository(user.folder(agent.folder / "nested"))

    async def offline(env, folder):
        return await Session(env, user.folder(folder), (RECALLD, "hook", "--offline")).decision("Bash", FORCED_PUSH)

    assert await offline(user.env, agent.folder / "src/deep") == "deny"
    assert await offline(user.env, "tree/src") == "deny"
    assert await offline(chosen, "there") == "deny"
    assert await offline(user.env, agent.folder / "nested") is None
