"""A session as Claude Code presents it to hooks."""

import asyncio
import json
import re
import uuid
from pathlib import Path

import recalld_gateway
from tests.support.installation import RECALLD

PLUGIN = Path(recalld_gateway.__file__).with_name("plugins") / "claude-code"
AS_THE_PLUGIN = ("/bin/sh", str(PLUGIN / "scripts" / "hook.sh"))
FORCED_PUSH = {"command": "git push --force origin main"}


def match(field, op, value, **more):
    return {"type": "match", "field": field, "op": op, "value": value, **more}


async def add_rule(agent, slug, *tests, text=None, **arguments):
    arguments |= {"slug": slug, "text": text or f"The text of {slug}.", "conditions": {"tests": list(tests)}}
    return (await agent.create_rule(force=True, **arguments))["rule"]["id"]


async def forbid_forced_pushes(agent, **arguments):
    test = match("input", "regex", r"git push.*--force")
    return await add_rule(agent, "no-force-push", test, text="Never force-push.", effect="deny", **arguments)


async def add_voice(agent, name="terse", atom="Write short sentences.", **dials):
    await agent.add_atom_group(name=name)
    await agent.add_register(group=name, **dials)
    return (await agent.add_voice_atom(text=atom, groups=[name]))["atom"]["id"]


def cited(notice):
    """The calls that a notice cites, as (tool, arguments)."""
    starts = re.finditer(r"(\w+)\((?=\{)", notice)
    return [(start[1], json.JSONDecoder().raw_decode(notice, start.end())[0]) for start in starts]


async def follow(notice, agent, **more):
    """Make each cited call as it is written."""
    return [await agent.call(tool, **arguments, **more) for tool, arguments in cited(notice)]


class Session:
    def __init__(self, env, folder, command=(RECALLD, "hook"), **fields):
        self.env = env | {"CLAUDE_PROJECT_DIR": str(folder), "PATH": f"{Path(RECALLD).parent}:{env['PATH']}"}
        self.folder = folder
        self.command = command
        self.fields = {"session_id": str(uuid.uuid4()), "cwd": str(folder), **fields}

    def subagent(self):
        return Session(self.env, self.folder, self.command, **self.fields, agent_id=uuid.uuid4().hex)

    async def send(self, data):
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(*self.command, env=self.env, stdin=pipe, stdout=pipe)
        output, _ = await asyncio.wait_for(process.communicate(data), 120)
        assert process.returncode == 0
        return json.loads(output) if output else {}

    async def event(self, name, **fields):
        event = {"hook_event_name": name, **self.fields, **fields}
        return await self.send(json.dumps(event, ensure_ascii=False).encode())

    async def notice(self, name, **fields):
        return (await self.event(name, **fields)).get("hookSpecificOutput", {}).get("additionalContext", "")

    async def prompt(self, text="go on"):
        return await self.notice("UserPromptSubmit", prompt=text)

    async def check(self, tool, tool_input, **fields):
        """The decision on a tool call, or None, and its reason."""
        fields = {"tool_name": tool, "tool_input": tool_input, "tool_use_id": uuid.uuid4().hex, **fields}
        output = (await self.event("PreToolUse", **fields)).get("hookSpecificOutput", {})
        return output.get("permissionDecision"), output.get("permissionDecisionReason", "")

    async def decision(self, tool, tool_input, **fields):
        return (await self.check(tool, tool_input, **fields))[0]

    async def tied(self):
        """The argument that makes an agent's next call this session's, as under a plugin."""
        tool_use_id = uuid.uuid4().hex
        assert await self.decision("mcp__plugin_recalld_recalld__recall", {}, tool_use_id=tool_use_id) is None
        return {"_toolUseId": tool_use_id}
