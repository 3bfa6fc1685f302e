"""Pass one hook event to the server, and print the answer. Whatever happens, it ends soon and with status 0."""

import argparse
import json
import os
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from recalld import MAX_MESSAGE_BYTES
from recalld_cli.client import Client, ServerDown
from recalld_cli.hook import assets, dialog, outage, shortcut
from recalld_cli.terminal import tell
from recalld_core.home import Home
from recalld_core.place import process_key
from recalld_gateway.sessions.events import Answer, Event, answer, read_event, warn
from recalld_gateway.sessions.rule_copy import OutageMarks

T = TypeVar("T")

# With the start of this process and the fallback, a hook ends within 2 s. plugins/…/hook.sh has the same figure.
_REPLY_SECONDS = 1.3
_START_SECONDS = 10
# The rest of a request is for the line that says where the user is.
_LARGEST_EVENT = MAX_MESSAGE_BYTES - (1 << 20)


def main(argv: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="recalld hook", description="Answer the Claude Code hook event on stdin.")
    parser.add_argument("--offline", action="store_true", help="answer from the copy of the rules on disk")
    offline = parser.parse_args(argv).offline
    try:
        event = read_event(_within(_patience(), sys.stdin.buffer.read))
        if event is None:
            tell("recalld: The input is not a hook event, so it was ignored.")
        elif result := _answer(event, offline=offline):
            os.write(sys.stdout.fileno(), f"{json.dumps(result)}\n".encode())
    except Exception as error:
        # The error's text could quote the prompt.
        tell(f"recalld: The hook failed with {type(error).__name__}. Run `recalld doctor`.")
    finally:
        # A thread may still wait for the server or for stdin.
        os._exit(0)


def _answer(event: Event, *, offline: bool) -> Answer:
    home = Home()
    folder = os.environ.get("CLAUDE_PROJECT_DIR") or event.cwd or "/"
    process = process_key(os.environ.get("CLAUDE_PID", ""))
    client = Client(home, surface="plugin", folder=folder, process=process)
    client.starts_server = False
    if len(event.data) > _LARGEST_EVENT:
        return outage.answer_oversized(event, client)
    try:
        if offline:
            raise ServerDown("The server is not answering.")
        if event.name in dialog.EVENTS:
            return _within(max(_START_SECONDS, _patience()), lambda: dialog.relay(event, client))
        reply = _exchange(client, home, event)
    except (ServerDown, OSError) as error:
        shortcut.close(home)
        return outage.answer_without_server(event, client, home, str(error))

    result: Answer = reply["answer"]
    # A full or read-only disk must not cost the session its answer.
    with suppress(OSError):
        if reply["copy"]:
            client.rule_shelf().keep(reply["copy"])
            OutageMarks(home).clear()
            shortcut.open_to_local_server(home)
        elif event.is_typed:
            client.rule_shelf().test_prompt(event.session_id, client.origin()["place"], event.prompt)
        if reply["assets"] is not None:
            client.rule_shelf().forget_old_sessions()
            _sync_assets(event, home, Path(os.path.realpath(folder)), reply["assets"], result)
    return result


def _exchange(client: Client, home: Home, event: Event) -> dict[str, Any]:
    def send() -> dict[str, Any]:
        head = client.origin()
        head["promptResults"] = client.rule_shelf().prompt_results(event.session_id)
        head["sites"] = event.surveyed(head["place"]).sites
        status, body = client.post("/api/hook", b"%b\n%b" % (json.dumps(head).encode(), event.data))
        try:
            reply: dict[str, Any] = json.loads(body)
            if status != 200:
                raise ServerDown(_cause(reply["error"]))
            return {key: reply[key] for key in ("answer", "copy", "assets")}
        except (KeyError, TypeError, ValueError):
            raise ServerDown("What answered is not a recalld server of this release.") from None

    give_up = time.monotonic() + max(_START_SECONDS, _patience())
    try:
        return _within(_patience(), send)
    except ServerDown:
        if event.name != "SessionStart" or event.cause in ("compact", "preload") or home.login.exists():
            raise
    _within(give_up - time.monotonic() - 1, client.start_server, late="The server is still starting.")
    return _within(give_up - time.monotonic(), send)


def _cause(error: dict[str, Any]) -> str:
    """The server words its errors for an agent's call, and a person reads this one."""
    if error["code"] == "PROFILE_NOT_FOUND":
        return "RECALLD_PROFILE names no profile. Unset it, or pick one from `recalld call list_profiles`."
    return str(error["message"])


def _sync_assets(event: Event, home: Home, folder: Path, files: list[dict[str, Any]], result: Answer) -> None:
    # The client's folder there is the user's own, which every project loads.
    if folder in (Path(os.path.realpath(Path.home())), Path("/")):
        return
    changed, skipped = assets.sync(home, folder, event.client_folder, files)
    result |= answer(event, reloadSkills=changed)
    if skipped:
        names = ", ".join(skipped[:5]) + (" and more" if len(skipped) > 5 else "")
        warn(result, f"recalld left these as they are, since they are not as it wrote them: {names}")


def _patience() -> float:
    try:
        return float(os.environ["RECALLD_HOOK_TIMEOUT"])
    except (KeyError, ValueError):
        return _REPLY_SECONDS


def _within(seconds: float, work: Callable[[], T], late: str = "The server is not answering.") -> T:
    """Bound the whole of some work, which timeouts on a socket do not: a name lookup, or a reply that trickles."""
    results: list[T] = []
    errors: list[Exception] = []

    def run() -> None:
        try:
            results.append(work())
        except Exception as error:
            errors.append(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    thread.join(seconds)
    if results:
        return results[0]
    raise errors[0] if errors else TimeoutError(late)
