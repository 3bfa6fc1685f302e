"""Call a tool for a command, on the local server or on the one that `recalld login` chose."""

import json
import os
from typing import Any

from recalld_cli.client import Client
from recalld_cli.terminal import CommandError, read_text
from recalld_core.place import process_key


class RefusalError(CommandError):
    """A tool's error, with the argument that it blames, if any."""

    def __init__(self, error: dict[str, Any]) -> None:
        super().__init__(_for_a_person(error))
        self.error = error
        self.field: str = error.get("field", "")


def current_client() -> Client:
    """A client for a server of this release. In an agent's shell, it is of that agent's session."""
    session, process = os.environ.get("CLAUDE_CODE_SESSION_ID", ""), process_key(os.environ.get("CLAUDE_PID", ""))
    client = Client(session=session, process=process)
    client.upgrade_server()
    return client


def call_tool(name: str, arguments: dict[str, Any], profile: str | None = None) -> tuple[str, bool]:
    """A tool's JSON, and whether it is an error."""
    if profile is not None:
        arguments = {**arguments, "profile": read_text(profile)}
    return current_client().call_tool(name, arguments)


def result_of(name: str, arguments: dict[str, Any], profile: str | None = None) -> dict[str, Any]:
    """A tool's result. Its error becomes the command's."""
    text, is_error = call_tool(name, arguments, profile)
    result: dict[str, Any] = json.loads(text)
    if not is_error:
        return result
    raise RefusalError(result["error"])


def _for_a_person(error: dict[str, Any]) -> str:
    """An error's message, reworded where it tells an agent to look at its other keys."""
    names = ", ".join(error.get("profiles") or filter(None, [error.get("defaultProfile")]))
    choice = f" --profile takes one of: {names}." if names else ""
    if error["code"] == "PROFILE_REQUIRED":
        return f"This folder has no profile. Run the command in a project's folder.{choice}"
    if error["code"] == "PROFILE_NOT_FOUND":
        return f"{error['message'].rpartition('. ')[0]}.{choice}"
    return str(error["message"])
