"""Hook events and their answers, in Claude Code's form. Other clients' adapters translate to and from it."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from recalld_core.sites import Site, named_paths, survey

Answer = dict[str, Any]

_OWN_TOOL = re.compile(r"mcp__(?:plugin_recalld_|claude_ai_)?recalld__", re.IGNORECASE)
_HALF_PAIR = re.compile(rb"\\u[dD][89a-fA-F]")
# A bracket, a key or a string.
_TOKEN = re.compile(r'[][{}]|"(?:[^"\\]++|\\.)*+"?(?P<key>\s*+:)?')
# Far beyond any real call, and well within Python's limit on recursion.
_DEEPEST = 200
_LONGEST_NAME = 200
_LONGEST_FOLDER = 4096


class Event(NamedTuple):
    name: str
    session_id: str = ""
    # Empty for the main agent.
    agent_id: str = ""
    cwd: str = ""
    model: str = ""
    # Why a session starts or ends.
    cause: str = ""
    prompt: str = ""
    prompt_id: str = ""
    command: str = ""
    command_arguments: str = ""
    tool: str = ""
    tool_input: Any = None
    tool_use_id: str = ""
    # The files of a call that acts on several, from adapters that know them.
    paths: list[str] | None = None
    # The client's folder in a project, where assets go.
    client_folder: str = ".claude"
    # The event as it came.
    data: bytes = b""
    # What the user's disk says of `cwd` and of the call's paths.
    sites: Mapping[str, Site] = {}

    def surveyed(self, place: Mapping[str, str]) -> "Event":
        """With its sites. Only the user's machine may call this."""
        paths = named_paths(self.tool_input, self.paths)
        return self._replace(sites=survey(self.cwd or place["folder"], paths, place))

    @property
    def is_typed(self) -> bool:
        """Whether a person wrote the prompt. A finished background task is reported as a prompt too."""
        return self.name == "UserPromptSubmit" and not self.prompt.lstrip().startswith("<task-notification>")

    @property
    def is_own_tool(self) -> bool:
        """Whether the call is to one of recalld's tools, or loads one."""
        if self.tool == "ToolSearch":
            return "recalld" in self.argument("query")
        return bool(_OWN_TOOL.match(self.tool))

    def argument(self, name: str) -> str:
        return _text(self.tool_input, name) if isinstance(self.tool_input, dict) else ""


def read_event(data: bytes) -> Event | None:
    """None for what is no event. A field of the wrong type counts as missing, so the rest is still checked."""
    try:
        fields = json.loads(_shallow(data.decode("utf-8-sig", errors="replace")))
        if _HALF_PAIR.search(data):
            # JavaScript can cut a character in two, and nothing downstream takes the half.
            fields = json.loads(json.dumps(fields, ensure_ascii=False).encode(errors="replace"))
    except ValueError:
        return None
    if not isinstance(fields, dict) or not _name(fields, "hook_event_name"):
        return None
    paths = fields.get("tool_paths")
    return Event(
        name=_name(fields, "hook_event_name"),
        session_id=_name(fields, "session_id"),
        agent_id=_name(fields, "agent_id"),
        cwd=_text(fields, "cwd")[:_LONGEST_FOLDER].replace("\0", ""),
        model=_name(fields, "model"),
        cause=_name(fields, "source") or _name(fields, "reason"),
        prompt=_text(fields, "prompt"),
        prompt_id=_name(fields, "prompt_id"),
        command=_name(fields, "command_name"),
        command_arguments=_name(fields, "command_args"),
        tool=_name(fields, "tool_name"),
        tool_input=fields.get("tool_input"),
        tool_use_id=_name(fields, "tool_use_id"),
        paths=[path for path in paths if isinstance(path, str)] if isinstance(paths, list) else None,
        client_folder=".omp" if fields.get("client") == "omp" else ".claude",
        data=data,
    )


def _shallow(text: str) -> str:
    """JSON with whatever is nested too deep to parse as one list of its strings, which is all that rules look at."""
    if text.count("[") + text.count("{") < _DEEPEST:
        return text
    parts, depth, copied = [], 0, 0
    for token in _TOKEN.finditer(text):
        if token[0] in "[{":
            depth += 1
            if depth == _DEEPEST:
                parts.append(text[copied : token.start()] + "[null")
        elif token[0] in "]}":
            if depth == _DEEPEST:
                parts.append("]")
                copied = token.end()
            depth -= 1
        elif depth >= _DEEPEST and not token["key"]:
            parts.append(f",{token[0]}")
    return "".join(parts) + (text[copied:] if depth < _DEEPEST else "")


def _text(fields: dict[str, Any], key: str) -> str:
    value = fields.get(key)
    return value if isinstance(value, str) else ""


def _name(fields: dict[str, Any], key: str) -> str:
    return "".join(filter(str.isprintable, _text(fields, key)[:_LONGEST_NAME])).strip()


def answer(event: Event, **output: Any) -> Answer:
    """What the client gets. Empty values are left out, and with none left there is no answer."""
    given = {key: value for key, value in output.items() if value}
    return {"hookSpecificOutput": {"hookEventName": event.name, **given}} if given else {}


def warn(result: Answer, message: str) -> None:
    """Add to what the user is shown, and the model is not."""
    if message:
        result["systemMessage"] = f"{result.get('systemMessage', '')}\n{message}".strip()
