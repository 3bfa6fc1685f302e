"""Call tools on the local server, or on the one that `recalld login` chose.

Every session keeps a bridge running, so this imports little.
"""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from recalld import VERSION
from recalld_cli.connection import Connection
from recalld_cli.local.launch import Launch
from recalld_cli.terminal import CommandError
from recalld_core.home import Home
from recalld_core.place import launch_folder, look_at, printable
from recalld_gateway.approval.elicitation import QUESTION_STATUS, Asking, Question, QuestionError
from recalld_gateway.sessions.rule_copy import RuleShelf, replace_privately

# The server's own deadlines come first; this is for one that has gone mute.
_REPLY_SECONDS = 30
_REPLY_SECONDS_PER_MEGABYTE = 10
# How long one look at the folder is trusted. A session may run `git init` or add a remote.
_PLACE_SECONDS = 1
# These change which rules bind a folder.
_RULE_CHANGES = (
    *("create_rule", "update_rule", "delete_rule", "resolve_rule_ask", "rule_erase"),
    *("create_profile", "set_dir_profile", "unset_dir_profile"),
)


class ServerDown(CommandError):  # noqa: N818
    """The server cannot be reached. The message says why."""


def key_fault(key_file: Path) -> str:
    return f"The key in {key_file} is revoked, missing or damaged. Run `recalld up` to mend it."


class ToolResult(NamedTuple):
    text: str
    is_error: bool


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
        self._idle: list[Connection] = []
        self._starting = threading.Lock()
        self.starts_server = True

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
            self._copy_rules(origin, None if name.endswith("_profile") else arguments)
        return ToolResult(reply.decode(), is_error=status != 200)

    def origin(self) -> dict[str, Any]:
        return {**self._origin, "place": self._look()}

    def server_url(self) -> str:
        """Where a browser finds the server that has just answered."""
        if self._login:
            return self._login["url"]
        launch = Launch.last(self._home)
        assert launch
        return launch.url

    def rule_shelf(self) -> RuleShelf:
        return RuleShelf(self._home, self._look().get("folder", ""), self._origin["profile"], self._login_digest)

    def _copy_rules(self, origin: dict[str, Any], arguments: Any) -> None:
        """Bring the hooks' copy up to date at once: the server may be gone by the next tool call."""
        body = {"origin": origin, "profile": arguments.get("profile") if isinstance(arguments, dict) else None}
        with suppress(ServerDown, OSError):
            status, reply = self.post("/api/rule-copy", json.dumps(body).encode())
            if status == 200:
                self.rule_shelf().keep(json.loads(reply))

    def post(self, path: str, body: bytes, *, repeatable: bool = False, extra_seconds: float = 0) -> tuple[int, bytes]:
        """Send a request. If the server goes away in the middle, only a `repeatable` one is sent again."""
        connection = self._connection()
        try:
            seconds = _REPLY_SECONDS + extra_seconds + _REPLY_SECONDS_PER_MEGABYTE * len(body) / 1e6
            status, reply = connection.post(path, body, seconds)
        except OSError as error:
            connection.close()
            if repeatable and not isinstance(error, TimeoutError):
                return self.post(path, body, extra_seconds=extra_seconds)
            message = "The server stopped answering. A write may still have been applied: check, then try again."
            raise ServerDown(message) from None
        if status == 401 and not self._login:
            connection.close()
            raise ServerDown(key_fault(self._home.key))
        self._idle.append(connection)
        if status != 200 and not reply.startswith(b"{"):
            raise ServerDown(f"The server answered with status {status}. Try again shortly.")
        return status, reply

    def upgrade_server(self) -> None:
        """Replace a local server that an earlier release left running."""
        launch = None if self._login else Launch.last(self._home)
        if launch and launch.is_older_than(VERSION):
            with self._starting:
                self.start_server()

    def warm_up(self) -> None:
        """Start the local server if need be, and keep a connection ready."""
        self.upgrade_server()
        self._idle.append(self._connection())

    @cached_property
    def _login(self) -> dict[str, str] | None:
        with suppress(AttributeError, KeyError, OSError, TypeError, ValueError):
            if not self._home.login.exists():
                return None
            saved = json.loads(self._home.login.read_bytes())
            address = urlsplit(saved["url"])
            # Reading a port that is not a number raises.
            if address.hostname and address.port != 0 and (saved["url"] + saved["key"]).isprintable():
                return {name: saved[name] for name in ("url", "key")}
        raise ServerDown(f"{self._home.login} is damaged. Run `recalld login` again, or `recalld logout`.")

    @cached_property
    def _login_digest(self) -> bytes:
        """Names the login's copy of the rules. It is kept apart, so that they hold if the login is damaged."""
        record, last = self._home.hooks / "last-login", b""
        with suppress(OSError):
            last = record.read_bytes()
        try:
            digest = hashlib.sha256(json.dumps(self._login).encode()).digest() if self._login else b""
        except ServerDown:
            return last
        if digest != last:
            with suppress(OSError):
                replace_privately(record, digest)
        return digest

    def _connection(self) -> Connection:
        with suppress(IndexError):
            while not (connection := self._idle.pop()).is_open():
                connection.close()
            return connection
        return self._connect_remote(**self._login) if self._login else self._connect_local()

    def _connect_remote(self, url: str, key: str) -> Connection:
        try:
            return Connection.remote(url, key)
        except OSError as error:
            raise ServerDown(f"{url} cannot be reached: {error}. `recalld logout` uses the local server.") from None

    def _connect_local(self) -> Connection:
        # Calls that find the server down wait for one start between them.
        with self._starting:
            with suppress(OSError):
                return Connection.local(self._home.gateway_socket, self._home.key)
            if self.starts_server:
                self.start_server()
                with suppress(OSError):
                    return Connection.local(self._home.gateway_socket, self._home.key)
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
