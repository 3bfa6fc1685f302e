"""Call tools on the local server, or on the one that `recalld login` chose.

Every session keeps a bridge running, so this needs the standard library alone.
"""

import http.client
import json
import os
import select
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from recalld_core.home import Home
from recalld_core.place import launch_folder, look_at, printable
from recalld_gateway.elicitation import QUESTION_STATUS, Asking, Question, QuestionError
from recalld_gateway.sessions.rule_copy import RuleShelf

# The server's own deadlines come first; this is for one that has gone mute.
_REPLY_SECONDS = 30
_REPLY_SECONDS_PER_MEGABYTE = 10
_CONNECT_SECONDS = 5
# How long one look at the folder is trusted. A session may run `git init` or add a remote.
_PLACE_SECONDS = 1
_RULE_CHANGES = ("create_rule", "update_rule", "delete_rule", "resolve_rule_ask", "rule_erase")


class ServerDown(Exception):  # noqa: N818
    """The server cannot be reached. The message says why."""


class ToolResult(NamedTuple):
    text: str
    is_error: bool


class _UnixConnection(http.client.HTTPConnection):
    def __init__(self, path: Path) -> None:
        super().__init__("localhost")
        self._path = path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.connect(os.fspath(self._path))


class Client:
    """Safe to share between threads: each call takes a connection of its own."""

    def __init__(
        self,
        home: Home | None = None,
        *,
        surface: str = "cli",
        session: str = "",
        process: str = "",
        folder: bool | str = True,
    ) -> None:
        """`folder` is a path, True for the one that this process was launched in, or False for none."""
        self._home = home or Home()
        profile = os.environ.get("RECALLD_PROFILE", "")
        self._origin = {"surface": surface, "session": session, "process": process, "profile": profile}
        self._folder = launch_folder() if folder is True else folder or None
        self._place: tuple[float, dict[str, str]] = (0.0, {})
        self._idle: list[tuple[http.client.HTTPConnection, dict[str, str]]] = []
        self._starting = threading.Lock()
        self.starts_server = True
        self._login = json.loads(self._home.login.read_bytes()) if self._home.login.exists() else None

    def call_tool(
        self,
        name: str,
        arguments: Any,
        *,
        tool_use_id: str = "",
        repeatable: bool = False,
        asking: Asking | None = None,
    ) -> ToolResult:
        """A caller that can ask a person may get a QuestionError, and then calls again with the answer."""
        origin = {**self.origin(), "toolUseId": tool_use_id}
        body = {
            "name": name,
            "arguments": self._with_real_dir(arguments),
            "origin": origin,
            "asking": asking and [asking.can_ask, asking.answer],
        }
        status, reply = self.post("/api/call", json.dumps(body).encode(), repeatable=repeatable)
        if status == QUESTION_STATUS:
            raise QuestionError(Question(**json.loads(reply)))
        if status == 200 and name in _RULE_CHANGES:
            self._copy_rules(origin, arguments)
        return ToolResult(reply.decode(), is_error=status != 200)

    def origin(self) -> dict[str, Any]:
        return {**self._origin, "place": self._look()}

    def rule_shelf(self) -> RuleShelf:
        login = json.dumps(self._login).encode() if self._login else b""
        return RuleShelf(self._home, self._look().get("folder", ""), self._origin["profile"], login)

    def _copy_rules(self, origin: dict[str, Any], arguments: Any) -> None:
        """Bring the hooks' copy up to date at once: the server may be gone by the next tool call."""
        body = {"origin": origin, "profile": arguments.get("profile") if isinstance(arguments, dict) else None}
        with suppress(ServerDown, OSError):
            status, reply = self.post("/api/rule-copy", json.dumps(body).encode())
            if status == 200:
                self.rule_shelf().keep(json.loads(reply))

    def post(self, path: str, body: bytes, *, repeatable: bool = False, extra_seconds: float = 0) -> tuple[int, bytes]:
        """Send a request. If the server goes away in the middle, only a `repeatable` one is sent again."""
        connection, headers = self._connection()
        try:
            assert connection.sock
            connection.sock.settimeout(_REPLY_SECONDS + extra_seconds + _REPLY_SECONDS_PER_MEGABYTE * len(body) / 1e6)
            prefix = urlsplit(self._login["url"]).path.rstrip("/") if self._login else ""
            connection.request("POST", prefix + path, body, headers)
            response = connection.getresponse()
            reply = response.read()
        except (OSError, http.client.HTTPException) as error:
            connection.close()
            if repeatable and not isinstance(error, TimeoutError):
                return self.post(path, body, extra_seconds=extra_seconds)
            message = "The server stopped answering. A write may still have been applied: check, then try again."
            raise ServerDown(message) from None
        self._idle.append((connection, headers))
        if response.status != 200 and not reply.startswith(b"{"):
            raise ServerDown(f"The server answered {response.status} {response.reason}. Try again shortly.")
        return response.status, reply

    def warm_up(self) -> None:
        """Start the local server if need be, and keep a connection ready."""
        self._idle.append(self._connection())

    def _connection(self) -> tuple[http.client.HTTPConnection, dict[str, str]]:
        while True:
            try:
                connection, headers = self._idle.pop()
            except IndexError:
                break
            # An idle connection has something to read only if the server has closed it.
            if connection.sock and not select.select([connection.sock], [], [], 0)[0]:
                return connection, headers
            connection.close()
        connection = self._connect_remote(self._login["url"]) if self._login else self._connect_local()
        key = self._login["key"] if self._login else self._home.key.read_text(encoding="ascii").strip()
        return connection, {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}

    def _connect_remote(self, url: str) -> http.client.HTTPConnection:
        parts = urlsplit(url)
        kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
        connection = kind(parts.netloc, timeout=_CONNECT_SECONDS)
        try:
            connection.connect()
        except OSError as error:
            raise ServerDown(f"{url} cannot be reached: {error}. `recalld logout` uses the local server.") from None
        return connection

    def _connect_local(self) -> http.client.HTTPConnection:
        connection = _UnixConnection(self._home.gateway_socket)
        # Calls that find the server down wait for one start between them.
        with self._starting:
            for start in (True, False):
                try:
                    connection.connect()
                except OSError:
                    connection.close()
                    if start and self.starts_server:
                        self.start_server()
                else:
                    return connection
        raise ServerDown("The local server is not answering. Run `recalld doctor`.")

    def start_server(self) -> None:
        # At a terminal the user sees the progress of a first start; elsewhere its last words are kept.
        # They go to a file, and the start to a session of its own, since it may outlast a hook that waits for it.
        at_terminal = sys.stderr.isatty()
        with tempfile.TemporaryFile() as words:
            started = subprocess.run(
                [sys.executable, "-P", "-m", "recalld_cli", "up"],
                env={**os.environ, "RECALLD_HOME": os.fspath(self._home.root)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=None if at_terminal else words,
                start_new_session=not at_terminal,
                check=False,
            )
            if started.returncode:
                words.seek(0)
                reason = words.read().decode(errors="replace").strip()[-600:]
                raise ServerDown(f"The local server did not start. {reason}".strip())

    def _look(self) -> dict[str, str]:
        expiry, place = self._place
        if self._folder is None:
            return {"home": printable(os.path.realpath(Path.home()))}
        if expiry < time.monotonic():
            place = look_at(self._folder)
            self._place = (time.monotonic() + _PLACE_SECONDS, place)
        return place

    def _with_real_dir(self, arguments: Any) -> Any:
        """Resolve a `dir` argument's symlinks and relative path, which only this machine can do."""
        named = arguments.get("dir") if isinstance(arguments, dict) else None
        if not isinstance(named, str) or not named.isprintable() or not named.strip():
            return arguments
        path = Path(self._folder or "", os.path.expanduser(named))  # noqa: PTH111
        return {**arguments, "dir": printable(os.path.realpath(path))} if path.is_absolute() else arguments
