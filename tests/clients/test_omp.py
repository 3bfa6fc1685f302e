"""The real Oh-My-Pi, with the extension as `recalld install` leaves it."""

import json

import pytest

from tests.clients.running import RunningClient, installed, running
from tests.hooks.support import FORCED_PUSH, add_rule, add_voice, cited, forbid_forced_pushes, match
from tests.support.git import git
from tests.support.waiting import eventually

pytestmark = pytest.mark.omp


def as_write(tool, arguments):
    """Its model calls an MCP tool by writing to a path."""
    return "write", {"path": f"xd://mcp__recalld_{tool}", "content": json.dumps(arguments)}


class OhMyPi(RunningClient):
    async def prompt(self, text="Go on."):
        self.send(type="prompt", message=text)
        return await self.model.turn()

    async def finish(self, turn):
        turn.say()
        await self.wait_for(type="agent_end")

    async def notice(self):
        turn = await self.prompt()
        await self.finish(turn)
        return turn.notice

    async def connected(self):
        """It does not wait for its MCP servers."""

        async def has_tools():
            self.send(type="get_state")
            return "mcp__recalld_read_rules" in json.dumps(await self.wait_for(command="get_state"))

        await eventually(has_tools)

    async def call(self, turn, *calls):
        turn, results = await self.model.use(turn, *(as_write(*call) for call in calls))
        return turn, [json.JSONDecoder().raw_decode(result)[0] for result in results]

    async def answer_dialog(self, turn, call, *, yes):
        """Make a call that opens a dialog. Returns the next turn, the dialog's text and the call's result."""
        [call_id] = turn.call(call)
        dialog = await self.wait_for(method="confirm")
        self.send(type="extension_ui_response", id=dialog["id"], confirmed=yes)
        turn = await self.model.turn()
        return turn, dialog["message"], turn.result(call_id)


@pytest.fixture
def omp(local, user, agent):
    local.run("install", "omp", env=user.env | {"PI_CODING_AGENT_DIR": "", "PI_CONFIG_DIR": ""})
    # Without this it looks for model servers on this machine.
    (user.home / ".omp/agent/config.yml").write_text("disabledProviders: [ollama, llama.cpp, lm-studio]\n")
    program = [installed(f"omp/node_modules/{path}") for path in ("@oven/*/bin/bun", "@oh-my-pi/*-agent/dist/cli.js")]
    command = [*program, "--mode", "rpc", "--model", "anthropic/claude-sonnet-4-5"]
    return lambda: running(OhMyPi, command, user.home, agent.folder)


async def test_the_notice_is_followed_and_rules_stop_calls(agent, omp):
    await forbid_forced_pushes(agent)
    await add_voice(agent)
    await agent.remember("The staging database listens on port 6433.")

    async with omp() as client:
        await client.connected()
        turn = await client.prompt("Which port does the staging database listen on?")
        assert "(no-force-push). 1 unread." in turn.notice
        assert "port 6433" in turn.notice
        turn, [rules, voice] = await client.call(turn, *cited(turn.notice))
        assert rules["rules"][0]["text"] == "Never force-push."
        assert voice["atoms"][0]["text"] == "Write short sentences."

        turn, [refusal] = await client.model.use(turn, ("bash", {"command": f"touch ran; {FORCED_PUSH['command']}"}))
        assert "Never force-push." in refusal
        assert not (agent.folder / "ran").exists()
        await client.finish(turn)
        notice = await client.notice()
        assert "All read" in notice
        assert "held and current" in notice

        turn = await client.prompt()
        await add_rule(agent, "sql", match("path", "glob", "*.sql"), text="Migrations must be reversible.")
        writes = [("write", {"path": name, "content": "SELECT 1;"}) for name in ("1.sql", "2.sql")]
        turn, refusals = await client.model.use(turn, *writes)
        assert ["Migrations must be reversible." in refusal for refusal in refusals] == [True, True]
        turn, _ = await client.model.use(turn, *writes)
        assert (agent.folder / "2.sql").exists()
        await client.finish(turn)

        client.send(type="new_session")
        await client.wait_for(command="new_session")
        assert "2 unread" in await client.notice()


async def test_its_dialog_asks_about_a_call_and_about_a_new_rule(agent, omp):
    await add_rule(agent, "touching", match("input", "contains", "touch"), text="Ask before a touch.", effect="ask")

    async with omp() as client:
        await client.connected()
        turn = await client.prompt()
        for yes in (False, True):
            turn, dialog, _ = await client.answer_dialog(turn, ("bash", {"command": "touch ran"}), yes=yes)
            assert "Ask before a touch." in dialog
            assert (agent.folder / "ran").exists() == yes
        for yes, text in ((False, "Use tabs."), (True, "Deploy on Tuesdays alone.")):
            turn, dialog, _ = await client.answer_dialog(turn, as_write("create_rule", {"text": text}), yes=yes)
            assert text in dialog
        await client.finish(turn)

    assert [rule["text"] for rule in (await agent.read_rules(status="proposed"))["rules"]] == ["Use tabs."]
    assert (await agent.read_rules())["rules"][-1]["confirmation"] == "client"


async def test_a_subagent_has_its_own_notice_in_the_profile_that_the_session_switched_to(agent, omp):
    await agent.create_profile(name="elsewhere")
    await add_rule(agent, "of-elsewhere", profile="elsewhere")

    async with omp() as client:
        await client.connected()
        client.send(type="prompt", message="/recalld:switch-profile elsewhere")
        await client.wait_for(method="notify")
        parent = await client.prompt("/recalld:remember the cart is cached")
        assert "Save this in recalld: the cart is cached" in parent.text
        parent, [read] = await client.call(parent, ("read_rules", {}))
        assert read["rules"][0]["slug"] == "of-elsewhere"

        parent.call(("task", {"context": "None.", "tasks": [{"agent": "task", "task": "Look around."}]}))
        while "the cart is cached" in (child := await client.model.turn()).text:
            child.say()
        assert "of-elsewhere" in child.notice
        assert cited(child.notice) != cited(parent.notice)
        child.say()


async def test_assets_are_usable_and_their_runs_are_kept(agent, omp):
    await agent.add_asset(kind="skill", name="deploy", description="Deploy the shop", body="Run the ship script.")
    await agent.add_asset(kind="command", name="greet", body="Greet $ARGUMENTS warmly.")

    async with omp() as client:
        turn = await client.prompt()
        assert "Deploy the shop" in turn.text
        turn, [skill] = await client.model.use(turn, ("read", {"path": "skill://deploy"}))
        assert "Run the ship script." in skill
        await client.finish(turn)
    # It had already found that there was no .omp folder to take commands from.
    async with omp() as client:
        turn = await client.prompt("/greet Ada")
        assert "Greet Ada warmly." in turn.text
        await client.finish(turn)

    assert (await agent.list_runs(assetId="deploy"))["runs"][0]["status"] == "complete"
    assert git(agent.folder, "status", "--porcelain") == ""
