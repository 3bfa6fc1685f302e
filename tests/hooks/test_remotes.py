"""Sessions in an automatically routed repository whose remote changes."""

import json
import shlex

import pytest

from tests.hooks.support import FORCED_PUSH, Session, forbid_forced_pushes
from tests.support.git import git, make_repository
from tests.support.installation import RECALLD

MOVE = ("remote", "set-url", "origin", "git@example.com:new/shop.git")


@pytest.fixture
async def agent(user):
    make_repository(user.folder("shop"), "git@example.com:old/shop.git")
    agent = await user.agent("shop")
    await forbid_forced_pushes(agent)
    return agent


async def test_a_running_session_keeps_its_profile_until_it_is_switched(user, agent, session):
    await session.event("SessionStart", source="startup")
    git(agent.folder, *MOVE)

    first, second = [await session.event("PreToolUse", tool_name="Bash", tool_input=FORCED_PUSH) for _ in range(2)]
    assert first["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert 'keeps the profile "shop"' in first.pop("systemMessage")
    assert second == first
    offline = Session(user.env, agent.folder, (RECALLD, "hook", "--offline"), **session.fields)
    assert await offline.decision("Bash", FORCED_PUSH) == "deny"

    await session.prompt("/recalld:switch-profile")
    assert await session.decision("Bash", FORCED_PUSH) is None


async def test_a_write_right_after_the_change_goes_to_the_sessions_profile(user, agent, session):
    await session.prompt()
    git(agent.folder, *MOVE)

    await (await user.agent("shop")).fact_add(content="The remote has moved.", **await session.tied())

    assert [profile["name"] for profile in (await agent.list_profiles())["profiles"]] == ["shop"]


async def test_a_new_session_is_told_once_and_the_cure_works(agent, session):
    git(agent.folder, *MOVE)

    told = (await session.event("SessionStart", source="startup"))["systemMessage"]
    assert await session.event("PreToolUse", tool_name="Bash", tool_input=FORCED_PUSH) == {}

    tool, arguments = shlex.split(told.partition("recalld call ")[2])
    await agent.call(tool, **json.loads(arguments))
    assert await session.decision("Bash", FORCED_PUSH) == "deny"


async def test_nothing_is_said_if_another_route_leads_to_the_same_profile(agent, session):
    await session.prompt()
    await agent.set_dir_profile(dir=str(agent.folder.parent), profile="shop")
    git(agent.folder, *MOVE)

    assert "systemMessage" not in await session.event("UserPromptSubmit", prompt="go on")
