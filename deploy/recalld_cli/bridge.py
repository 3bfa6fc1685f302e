"""`recalld mcp`: an MCP server on stdio that passes tool calls to the gateway.

It answers the handshake and `tools/list` from the catalogue, so a client never waits for the server to
start. The MCP SDK is not used here: it would cost each session a second and 60 MB.
"""

import argparse
import json
import os
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any, NamedTuple

from recalld import VERSION
from recalld_cli.client import Client, ServerDown, ToolResult
from recalld_core.place import process_key
from recalld_gateway import read_catalogue
from recalld_gateway.approval.elicitation import Answer, Asking, Question, QuestionError, asking_in, can_ask, is_yes

Json = dict[str, Any]

HANDSHAKE_VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
# From this version on there is no handshake, and each request names its version.
MODERN_VERSION = "2026-07-28"
_VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
_SERVER_INFO = {"name": "recalld", "version": VERSION}
_CAPABILITIES = {"tools": {"listChanged": False}}
_CALLS_AT_ONCE = 32
# A script may close stdin right after its last request, and still read the answer.
_LAST_CALLS_SECONDS = 10
_GOODBYE_SECONDS = 2

PARSE_ERROR, INVALID_REQUEST, METHOD_NOT_FOUND, INVALID_PARAMS = -32700, -32600, -32601, -32602
UNSUPPORTED_VERSION = -32022


class _Call(NamedTuple):
    request_id: str | int
    params: Json
    tool_use_id: str
    # What a 2026 result carries beside its content. It is empty for a 2025 client.
    envelope: Json


class Bridge:
    def __init__(self, client: Client, tools: Sequence[Json], left_out: set[str], instructions: str) -> None:
        self._client = client
        self._tools = {tool["name"]: tool for tool in tools}
        self._left_out = left_out
        self._instructions = instructions
        self._calls = ThreadPoolExecutor(_CALLS_AT_ONCE)
        self._unanswered: set[object] = set()
        self._writing = threading.Lock()
        # The arguments of exit_topic, once this connection has entered a topic.
        self._topic_exit: Json | None = None
        # For a 2025 client: whether it can ask a person, and the calls that wait for one, by the question's id.
        self._can_ask = False
        self._asked: dict[str, tuple[_Call, Question]] = {}

    def serve(self) -> None:
        """Answer until the client closes stdin."""
        self._calls.submit(self._client.warm_up)
        for line in sys.stdin.buffer:
            if line.strip():
                self._receive(line)
        for call, _ in list(self._asked.values()):
            self._cancel(call.request_id)
        patience = time.monotonic() + _LAST_CALLS_SECONDS
        while self._unanswered and time.monotonic() < patience:
            time.sleep(0.01)

    def end_session(self) -> None:
        """Leave topic mode, so that other sessions do not take this one for live."""
        if self._topic_exit is not None:
            self._client.starts_server = False
            wait([self._calls.submit(self._run_tool, "exit_topic", self._topic_exit, "")], _GOODBYE_SECONDS)

    def _receive(self, line: bytes) -> None:
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            self._fail(None, PARSE_ERROR, "The message is not JSON in UTF-8, or is nested too deeply.")
            return
        match message:
            case {"id": str() | int() as request_id, "method": str(method)}:
                params = message.get("params")
                self._answer(request_id, method, params if isinstance(params, dict) else {})
            case {"method": "notifications/cancelled", "params": {"requestId": str() | int() as request_id}}:
                self._cancel(request_id)
            case {"id": str(question_id)} if question_id in self._asked:
                call, question = self._asked.pop(question_id)
                self._calls.submit(
                    self._call, call, Asking(True, Answer(question.state, is_yes(message.get("result"))))
                )
            case {"method": str()} | {"result": _} | {"error": _}:
                pass
            case _:
                self._fail(None, INVALID_REQUEST, "The message is not a JSON-RPC request.")

    def _answer(self, request_id: str | int, method: str, params: Json) -> None:
        meta = params.get("_meta")
        version = meta.get(_VERSION_KEY) if isinstance(meta, dict) else None
        modern: Json = {"resultType": "complete"} if version else {}
        cacheable = modern and {**modern, "ttlMs": 0, "cacheScope": "private"}
        about = {"capabilities": _CAPABILITIES, "instructions": self._instructions}
        if version not in (None, MODERN_VERSION):
            data = {"supported": [MODERN_VERSION], "requested": version}
            self._fail(request_id, UNSUPPORTED_VERSION, "Unsupported protocol version.", data=data)
        elif method == "tools/call" and isinstance(params.get("name"), str):
            self._unanswered.add(request_id)
            call = _Call(request_id, params, _tool_use_id(params), modern)
            asking = _withheld_in(params) or (asking_in(params) if modern else Asking(self._can_ask))
            self._calls.submit(self._call, call, asking)
        elif method == "tools/call":
            self._fail(request_id, INVALID_PARAMS, "`name` must be a tool's name.")
        elif method == "tools/list":
            self._send(request_id, result={"tools": list(self._tools.values()), **cacheable})
        elif method == "initialize":
            self._can_ask = can_ask(params.get("capabilities"))
            asked = params.get("protocolVersion")
            agreed = asked if asked in HANDSHAKE_VERSIONS else HANDSHAKE_VERSIONS[0]
            self._send(request_id, result={"protocolVersion": agreed, "serverInfo": _SERVER_INFO, **about})
        elif method == "server/discover":
            info = {"io.modelcontextprotocol/serverInfo": _SERVER_INFO}
            self._send(request_id, result={"supportedVersions": [MODERN_VERSION], "_meta": info, **about, **cacheable})
        elif method == "ping":
            self._send(request_id, result=modern)
        else:
            self._fail(request_id, METHOD_NOT_FOUND, "Method not found.")

    def _call(self, call: _Call, asking: Asking) -> None:
        try:
            result = self._run_tool(call.params["name"], call.params.get("arguments"), call.tool_use_id, asking)
        except QuestionError as stop:
            self._ask(call, stop.question)
            return
        if call.params["name"] == "enter_topic" and not result.is_error:
            arguments = call.params["arguments"]
            self._topic_exit = {"profile": arguments.get("profile")} if isinstance(arguments, dict) else {}
        content = [{"type": "text", "text": result.text}]
        self._finish(call, {"content": content, "isError": result.is_error, **call.envelope})

    def _ask(self, call: _Call, question: Question) -> None:
        if call.envelope:
            self._finish(call, question.as_result())
        elif call.request_id in self._unanswered:
            question_id = f"approval-{os.urandom(8).hex()}"
            self._asked[question_id] = (call, question)
            self._send(question_id, **question.as_request())

    def _finish(self, call: _Call, result: Json) -> None:
        if call.request_id in self._unanswered:
            self._send(call.request_id, result=result)
            self._unanswered.discard(call.request_id)

    def _cancel(self, request_id: str | int) -> None:
        """Drop a call, and take back its question, so that a late yes does nothing."""
        self._unanswered.discard(request_id)
        for question_id, (call, _) in list(self._asked.items()):
            if call.request_id == request_id:
                del self._asked[question_id]
                self._write(method="notifications/cancelled", params={"requestId": question_id})

    def _run_tool(self, name: str, arguments: Any, tool_use_id: str, asking: Asking | None = None) -> ToolResult:
        if name in self._left_out:
            return _refusal("PERMISSION_DENIED", f"`{name}` is turned off by --toolsets or --read-only.")
        repeatable = name in self._tools and self._tools[name]["annotations"]["readOnlyHint"]
        try:
            return self._client.call_tool(
                name, arguments, tool_use_id=tool_use_id, repeatable=repeatable, asking=asking
            )
        except (ServerDown, OSError) as error:
            return _refusal("UNAVAILABLE", str(error))
        except RecursionError:
            return _refusal("TOO_LARGE", "`arguments` is over the limit of 64 levels of nesting.")

    def _fail(self, request_id: str | int | None, code: int, message: str, **data: Any) -> None:
        self._send(request_id, error={"code": code, "message": message, **data})

    def _send(self, request_id: str | int | None, **body: Any) -> None:
        self._write(id=request_id, **body)

    def _write(self, **message: Any) -> None:
        line = json.dumps({"jsonrpc": "2.0", **message}, separators=(",", ":"))
        with self._writing, suppress(BrokenPipeError):
            sys.stdout.buffer.write(f"{line}\n".encode())
            sys.stdout.buffer.flush()


def _tool_use_id(params: Json) -> str:
    """The id under which the plugin's hook saw this call, which ties it to its session."""
    match params:
        case {"_meta": {"claudecode/toolUseId": str(tool_use_id)}}:
            return tool_use_id
        case {"arguments": {"_toolUseId": str() as tool_use_id}}:
            # Oh-My-Pi sends no _meta, so its extension adds an argument.
            del params["arguments"]["_toolUseId"]
            return tool_use_id
    return ""


def _withheld_in(params: Json) -> Asking | None:
    """Oh-My-Pi's extension has a dialog of its own, and adds an argument that says if a call got no yes there."""
    arguments = params.get("arguments")
    unapproved = isinstance(arguments, dict) and arguments.pop("_unapproved", False)
    return Asking(answer=Answer("", yes=False)) if unapproved else None


def _refusal(code: str, message: str) -> ToolResult:
    return ToolResult(json.dumps({"error": {"code": code, "message": message}}, separators=(",", ":")), is_error=True)


def main(argv: Sequence[str]) -> None:
    catalogue = read_catalogue()
    known = sorted(set(catalogue["toolsets"].values()))
    parser = argparse.ArgumentParser(prog="recalld mcp", description="Serve recalld's tools to an MCP client on stdio.")
    parser.add_argument("--toolsets", default=",".join(known), help="list only these (default: %(default)s)")
    parser.add_argument("--read-only", action="store_true", help="list only the tools that change nothing")
    parser.add_argument("--no-folder", action="store_true", help="for a client whose chats share one connection")
    parser.add_argument("--plugin", action="store_true", help="as recalld's plugins run it, beside their hooks")
    options = parser.parse_args(argv)
    toolsets = set(options.toolsets.lower().replace(",", " ").split())
    if unknown := toolsets - set(known):
        parser.error(f"there is no toolset {min(unknown)!r}. Choose from {', '.join(known)}.")

    tools = [
        tool
        for tool in catalogue["tools"]
        if catalogue["toolsets"][tool["name"]] in toolsets
        and (tool["annotations"]["readOnlyHint"] or not options.read_only)
    ]
    left_out = catalogue["toolsets"].keys() - {tool["name"] for tool in tools}
    session = "" if options.no_folder else f"mcp-{os.urandom(12).hex()}"
    if options.plugin:
        # Hooks tie each call to its session. These two stand in while Redis is down.
        session = os.environ.get("CLAUDE_CODE_SESSION_ID") or session
        client = Client(surface="plugin", session=session, process=process_key(str(os.getppid())))
    else:
        client = Client(surface="mcp", session=session, folder=not options.no_folder)
    bridge = Bridge(client, tools, left_out, catalogue["instructions"])
    with suppress(KeyboardInterrupt):
        bridge.serve()
    # Under a plugin the session is the agent's own, and its hooks say when it ends.
    if not options.plugin:
        bridge.end_session()
    # A thread may still wait for the server to start, and must not keep the process alive.
    os._exit(0)
