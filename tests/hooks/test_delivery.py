import json

import pytest

from tests.hooks.support import FORCED_PUSH, Session, add_rule, add_voice, cited, follow, forbid_forced_pushes


async def test_compaction_makes_all_unread_and_voids_the_token(agent, session):
    await add_rule(agent, "small-commits")
    await add_voice(agent)
    before = await session.prompt()
    await follow(before, agent)
    await session.event("SessionEnd", reason="other")
    await session.event("SessionStart", source="resume")
    assert "All read" in await session.prompt()

    assert await session.event("PreCompact", trigger="auto") == {}
    after = await session.notice("SessionStart", source="compact")
    await session.event("PostCompact", trigger="auto")
    assert all("warning" in result for result in await follow(before, agent))
    for notice in (after, await session.prompt()):
        assert "1 unread" in notice
        assert "not fetched yet" in notice

    await follow(after, agent)
    assert "All read" in await session.prompt()


async def test_compaction_and_stopping_are_never_blocked(agent, session):
    await add_rule(agent, "small-commits")
    answers = [await session.event("PreCompact", trigger="auto") for _ in range(3)]
    assert [*answers, await session.event("Stop", stop_hook_active=True)] == [{}] * 4


async def test_sessions_and_subagents_each_read_for_themselves(user, agent, session):
    await add_rule(agent, "small-commits")
    subagent, neighbour = session.subagent(), Session(user.env, agent.folder)
    parents_notice = await session.prompt()

    [borrowed] = await follow(parents_notice, agent, **await subagent.tied())
    assert "warning" in borrowed
    [own] = await follow(await subagent.notice("SubagentStart"), agent, **await subagent.tied())
    assert "warning" not in own
    assert "1 unread" in await session.prompt()

    await follow(parents_notice, agent, **await session.tied())
    assert "All read" in await session.prompt()
    assert "1 unread" in await neighbour.prompt()


async def test_an_invented_or_foreign_token_gets_the_rules_and_a_warning(server, new_user, agent, session):
    await add_rule(agent, "small-commits")
    token = cited(await session.prompt())[0][1]["deliveryToken"]
    stranger = await (await new_user(server)).agent()
    await add_rule(stranger, "their-own")

    for result in (await agent.read_rules(deliveryToken="made-up"), await stranger.read_rules(deliveryToken=token)):
        assert len(result["rules"]) == 1
        assert "warning" in result
    assert "warning" not in await agent.read_rules()
    assert "1 unread" in await session.prompt()


async def test_a_switch_of_profile_outlasts_clear_and_no_new_launch_inherits_it(user, agent):
    await add_rule(agent, "of-the-folder")
    await agent.create_profile(name="Other one")
    await add_rule(agent, "of-the-other", profile="Other one")
    env = user.env | {"CLAUDE_PID": "4242"}
    first, cleared, relaunched = (Session(env, agent.folder) for _ in range(3))

    notice = await first.prompt("/recalld:switch-profile nope")
    assert 'there is no profile "nope"' in notice
    assert "of-the-folder" in notice
    assert "of-the-other" in await first.prompt("/recalld:switch-profile other one")
    assert "of-the-folder" in await Session(user.env, agent.folder).prompt()

    await cleared.event("SessionStart", source="clear")
    assert "of-the-other" in await cleared.prompt()
    assert (await agent.read_rules(**await cleared.tied()))["rules"][0]["slug"] == "of-the-other"

    await relaunched.event("SessionStart", source="startup")
    assert "of-the-folder" in await relaunched.prompt()
    await first.event("SessionStart", source="resume")
    assert "of-the-other" in await first.prompt()

    command = {"command_name": "recalld:switch-profile", "command_args": "", "prompt": "/switch-profile"}
    assert "of-the-folder" in await first.notice("UserPromptExpansion", **command)


@pytest.mark.parametrize("variable", ["CLAUDE_CODE_SESSION_ID", "CLAUDE_PID"])
async def test_a_switch_of_profile_holds_for_the_commands_that_the_agent_runs(user, agent, variable):
    await agent.create_profile(name="bank")
    session = Session(user.env | {"CLAUDE_PID": "4242"}, agent.folder)
    await session.prompt("/recalld:switch-profile bank")
    value = session.env.get(variable, session.fields["session_id"])
    (agent.folder / "vault.md").write_text("The vault.")

    def run(*arguments):
        return user.server.run(*arguments, env=user.env | {variable: value}, cwd=agent.folder).stdout

    fact = run("remember", "The vault opens at nine.").split()[-1].rstrip(".")
    run("ingest", "vault.md")
    await agent.fact_get(id=fact, profile="bank")
    await agent.get_knowledge(id="vault", profile="bank")
    assert [profile["name"] for profile in (await agent.list_profiles())["profiles"]] == ["bank"]

    # It is still the command line: its word is no person's, and it may erase, which the plugin may not.
    rule = json.loads(run("call", "create_rule", '{"text": "Count twice."}'))["rule"]["id"]
    async with user.server.postgres() as postgres:
        changes = await postgres.fetch(
            "SELECT confirmation, surface FROM recalld_rules.rule_changes WHERE rule_id = $1", rule
        )
    assert set(map(tuple, changes)) == {("reported", "cli")}
    run("erase", fact)


async def test_an_agents_cd_changes_no_profile(user, agent, session):
    await add_rule(agent, "small-commits")
    assert "small-commits" in await session.notice("UserPromptSubmit", prompt="hi", cwd=str(user.folder("elsewhere")))


async def test_a_switch_outlasts_clear_where_the_clients_process_is_not_known(user, agent):
    await agent.create_profile(name="other")
    await add_rule(agent, "of-the-other", profile="other")
    first, cleared, neighbour = (Session(user.env, agent.folder) for _ in range(3))
    await first.prompt("/recalld:switch-profile other")
    await first.event("SessionEnd", reason="clear")
    for session in (cleared, neighbour):
        await session.event("SessionStart", source="clear")
    assert "of-the-other" in await cleared.prompt()
    assert await neighbour.prompt() == ""


async def test_a_read_only_key_switches_no_session_but_its_own(user, new_user, agent, session):
    await add_rule(agent, "of-the-folder")
    await agent.create_profile(name="other")
    await add_rule(agent, "of-the-other", profile="other")
    reader = await new_user(user.server, account=user.account, read_only=True)
    assert "of-the-other" in await Session(reader.env, agent.folder, **session.fields).prompt(
        "/recalld:switch-profile other"
    )
    assert "of-the-folder" in await session.prompt()


async def test_a_read_only_key_alters_no_sessions_record_but_its_own(user, new_user, agent, session):
    await add_rule(agent, "small-commits")
    await add_voice(agent)
    await session.event("SessionStart", model="mine")
    notice = await session.prompt()
    reader = await new_user(user.server, account=user.account, read_only=True)
    guest, namesake = await reader.agent(agent.folder), Session(reader.env, agent.folder, **session.fields)

    assert all("warning" in result for result in await follow(notice, guest))
    await namesake.event("PreCompact", model="theirs")
    await follow(await namesake.prompt(), guest)
    assert "All read" in await namesake.prompt()
    assert cited(await session.prompt()) == cited(notice)


async def test_the_model_is_the_last_one_seen_in_any_event(agent, session):
    await add_voice(agent)
    for name in ("SessionStart", "PreToolUse", "PostToolUse", "PostToolBatch", "Stop", "Notification"):
        await session.event(name, model=f"of-{name}", tool_name="Read")
        assert cited(await session.prompt())[0][1]["model"] == f"of-{name}"


async def test_the_plain_call_works_in_the_home_folder_once_a_hook_has_seen_it(user, agent):
    await add_rule(agent, "everywhere", **{"global": True})
    session, at_home = Session(user.env, user.home), await user.agent(".")
    await follow(await session.prompt(), at_home)
    [read] = await follow(await session.prompt(), at_home, **await session.tied())
    assert read["rules"][0]["slug"] == "everywhere"


async def test_a_compacted_subagent_gets_its_notice_again_with_its_next_call(agent, session):
    await add_rule(agent, "small-commits")
    await forbid_forced_pushes(agent)
    subagent = session.subagent()
    await follow(await subagent.notice("SubagentStart"), agent)

    await subagent.event("PreCompact", trigger="auto")

    call = {"tool_name": "Bash", "tool_input": FORCED_PUSH}
    first, second = [(await subagent.event("PreToolUse", **call))["hookSpecificOutput"] for _ in range(2)]
    assert "2 unread" in first.pop("additionalContext")
    assert (first, first["permissionDecision"]) == (second, "deny")
