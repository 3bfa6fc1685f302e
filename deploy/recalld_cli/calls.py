"""Call a tool for a command, on the local server or on the one that `recalld login` chose."""

import json
from typing import Annotated, Any

import typer

from recalld_cli.terminal import CommandError, read_text
from recalld_core.home import Home

ProfileOption = Annotated[
    str | None, typer.Option("--profile", "-p", help="A profile's name, in place of this folder's profile.")
]


def call_tool(name: str, arguments: dict[str, Any], profile: str | None = None) -> tuple[str, bool]:
    """A tool's JSON, and whether it is an error."""
    from recalld_cli.client import Client, ServerDown
    from recalld_cli.local.lifecycle import upgrade_if_older

    home = Home()
    if not home.login.exists():
        upgrade_if_older(home)
    if profile is not None:
        arguments = {**arguments, "profile": read_text(profile)}
    try:
        return Client(home).call_tool(name, arguments)
    except ServerDown as error:
        raise CommandError(str(error)) from None


def result_of(name: str, arguments: dict[str, Any], profile: str | None = None) -> dict[str, Any]:
    """A tool's result. Its error becomes the command's."""
    text, is_error = call_tool(name, arguments, profile)
    result: dict[str, Any] = json.loads(text)
    if not is_error:
        return result
    error = result["error"]
    if error["code"] == "PROFILE_REQUIRED":
        # The tool's own message is written for an agent.
        names = ", ".join(map(str, error.get("profiles") or filter(None, [error.get("defaultProfile")])))
        choice = f", or pass --profile with one of: {names}" if names else ""
        raise CommandError(f"This folder has no profile. Run the command in a project's folder{choice}.")
    raise CommandError(error["message"])
