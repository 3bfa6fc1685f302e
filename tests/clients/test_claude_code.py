"""The real Claude Code, with the plugin as `recalld install` leaves it. All is read from the model's requests."""

import json
from pathlib import Path

import pytest

from tests.clients.running import TOOLS, RunningClient, installed, running
from tests.hooks.support import FORCED_PUSH, add_rule, add_voice, cited, forbid_forced_pushes, match
from tests.support.git import git
from tests.support.installation import RECALLD

pytestmark = pytest.mark.claude_code

PREFIX = "mcp__plugin_recalld_recalld__"
PROGRAM = "claude-code/node_modules/@anthropic-ai/claude-code-*/claude"


class ClaudeCode(RunningClient):
    def type(self, text):
        self.send(type="user", message={"role": "user", "content": text})

    async def prompt(self, text="Go on."):
        self.type(text)
        return await self.model.turn()

    async def finish(self, turn, text="Done."):
        turn.say(text)
        await self.wait_for(type="result")

    async def notice(self, text="Go on."):
        turn = await self.prompt(text)
        await self.finish(turn)
        return turn.notice

    async def call(self, turn, *calls):
        """Call recalld's tools, and return the next turn and their results."""
        turn, results = await self.model.use(turn, *((PREFIX + tool, arguments) for tool, arguments in calls))
        return turn, [json.JSONDecoder().raw_decode(result)[0] for result in results]

    async def read_what_is_cited(self):
        turn = await self.prompt()
        turn, results = await self.call(turn, *cited(turn.notice))
        assert not any("warning" in result or "error" in result for result in results)
        await self.finish(turn)
        return results

    async def clear(self):
        self.type("/clear")
        await self.wait_for(type="result")


def launch(user, agent):
    options = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
    command = [installed(PROGRAM), "--print", *options, "--allowedTools", "Bash,Write,Skill,Agent"]
    return running(ClaudeCode, command, user.home, agent.folder)


@pytest.fixture
def claude(local, user, agent):
    local.run("install", "claude-code", "--allow-tools", env=user.env)
    return lambda: launch(user, agent)


async def test_the_notice_is_followed_and_comes_again_after_an_edit_and_a_compaction(agent, claude):
    rule = await add_rule(agent, "small-commits", text="Keep commits small.")
    await add_voice(agent)
    await agent.remember("The staging database listens on port 6433.")

    async with claude() as client:
        notice = await client.notice("Which port does the staging database listen on?")
        assert "1 applies (small-commits). 1 unread." in notice
        assert "port 6433" in notice

        rules, voice = await client.read_what_is_cited()
        assert rules["rules"][0]["text"] == "Keep commits small."
        assert voice["atoms"][0]["text"] == "Write short sentences."
        notice = await client.notice()
        assert "All read" in notice
        assert "held and current" in notice

        await agent.update_rule(id=rule, text="Keep commits tiny.")
        assert "1 unread" in await client.notice()
        await client.read_what_is_cited()
        assert "All read" in await client.notice()

        await client.finish(await client.prompt("/compact"), f"<summary>{'We read the rules. ' * 50}</summary>")
        notice = await client.notice()
        assert "1 unread" in notice
        assert "not fetched yet" in notice
        await client.read_what_is_cited()
        assert "All read" in await client.notice()


async def test_a_subagent_has_its_own_notice(agent, claude):
    await add_rule(agent, "small-commits")
    async with claude() as client:
        parent = await client.prompt()
        task = {"description": "Look", "prompt": "Look around.", "run_in_background": False}
        parent.call(("Agent", task | {"subagent_type": "general-purpose"}))
        child = await client.model.turn()
        assert "Look around." in child.text
        assert cited(child.notice) != cited(parent.notice)

        child, [own, borrowed] = await client.call(child, *cited(child.notice), *cited(parent.notice))
        assert ("warning" in own, "warning" in borrowed) == (False, True)
        child.say()
        await client.finish(await client.model.turn())
        assert "1 unread" in await client.notice()


async def test_two_sessions_in_one_folder_are_apart_and_clear_starts_a_new_one(agent, claude):
    await add_rule(agent, "small-commits")
    await agent.create_profile(name="elsewhere")
    await add_rule(agent, "of-elsewhere", profile="elsewhere")

    async with claude() as first, claude() as second:
        await first.read_what_is_cited()
        assert "All read" in await first.notice()
        assert "1 unread" in await second.notice()

        await first.clear()
        assert "1 unread" in await first.notice()
        await first.read_what_is_cited()
        assert "All read" in await first.notice()

        assert "of-elsewhere" in await first.notice("/recalld:switch-profile elsewhere")
        await first.clear()
        turn = await first.prompt()
        assert "of-elsewhere" in turn.notice
        turn, [read] = await first.call(turn, ("read_rules", {}))
        assert read["rules"][0]["slug"] == "of-elsewhere"
        await first.finish(turn)
        assert "small-commits" in await second.notice()


async def test_a_forced_push_is_denied_and_parallel_edits_are_held(agent, claude):
    await forbid_forced_pushes(agent)
    await add_rule(agent, "migrations", match("path", "glob", "migrations/**"), text="Migrations must be reversible.")
    files = [agent.folder / "migrations" / name for name in ("1.sql", "2.sql")]
    writes = [("Write", {"file_path": str(file), "content": "SELECT 1;"}) for file in files]

    async with claude() as client:
        push = {"command": f"touch ran; {FORCED_PUSH['command']}"}
        turn, [refusal] = await client.model.use(await client.prompt(), ("Bash", push))
        assert "Never force-push." in refusal
        assert not (agent.folder / "ran").exists()

        turn, refusals = await client.model.use(turn, *writes)
        assert ["Migrations must be reversible." in refusal for refusal in refusals] == [True, True]
        assert not any(file.exists() for file in files)

        turn, _ = await client.model.use(turn, *writes)
        assert all(file.exists() for file in files)
        await client.finish(turn)


async def test_assets_are_usable_at_once_their_runs_are_kept_and_topic_mode_files(agent, claude):
    await agent.add_asset(kind="skill", name="deploy", description="Deploy the shop", body="Run the ship script.")
    await agent.add_asset(kind="command", name="greet", body="Greet $ARGUMENTS warmly.")
    topic = (await agent.create_topic(title="Flaky checkout tests"))["topic"]["id"]

    async with claude() as client:
        turn = await client.prompt()
        assert "Deploy the shop" in turn.text
        turn, _ = await client.model.use(turn, ("Skill", {"skill": "deploy"}))
        assert "Run the ship script." in turn.text
        turn, _ = await client.model.use(turn, ("Bash", {"command": "exit 3"}))
        await client.finish(turn)

    # With --print, the names that can be typed are fixed at the launch.
    async with claude() as client:
        turn = await client.prompt("/greet Ada")
        assert "Greet Ada warmly." in turn.text
        turn, _ = await client.call(turn, ("enter_topic", {"id": topic}))
        turn, _ = await client.call(turn, ("fact_add", {"content": "The retry hides a race."}))
        await client.finish(turn)

        turn = await client.prompt("/recalld:remember the cart is cached")
        assert "Topic: Flaky checkout tests." in turn.notice
        assert "Save this in recalld: the cart is cached" in turn.text
        await client.finish(turn)
        await client.clear()
        turn, _ = await client.call(await client.prompt(), ("fact_add", {"content": "Lunch is at noon."}))
        await client.finish(turn)

    assert [fact["content"] for fact in (await agent.fact_list(topicId=topic))["facts"]] == ["The retry hides a race."]
    runs = (await agent.list_runs())["runs"]
    assert [(run["assetName"], run["status"]) for run in runs] == [("greet", "complete"), ("deploy", "complete")]
    first_step = (await agent.get_run(id=runs[1]["id"]))["run"]["toolCalls"][0]
    assert (first_step["input"], first_step["failed"]) == ("exit 3", True)
    assert git(agent.folder, "status", "--porcelain") == ""


async def test_after_uninstall_the_plugin_is_gone(local, user, agent, claude):
    await add_rule(agent, "small-commits")
    async with claude() as client:
        await client.notice()
    local.run("uninstall", "claude-code", env=user.env)
    async with claude() as client:
        turn = await client.prompt()
        await client.finish(turn)
    assert "small-commits" not in turn.text
    assert PREFIX not in json.dumps(turn.body)


async def test_the_plugin_also_works_from_the_marketplace_at_the_repositorys_root(local, user, agent):
    await add_rule(agent, "small-commits")
    settings = {
        "extraKnownMarketplaces": {"recalld": {"source": {"source": "directory", "path": str(TOOLS.parent)}}},
        "enabledPlugins": {"recalld@recalld": True},
        "permissions": {"allow": [f"{PREFIX}read_rules"]},
        "env": {"PATH": f"{Path(RECALLD).parent}:/usr/bin:/bin", "RECALLD_HOME": str(local.home.root)},
    }
    (user.folder(".claude") / "settings.json").write_text(json.dumps(settings))
    async with launch(user, agent) as client:
        await client.read_what_is_cited()
        assert "All read" in await client.notice()
