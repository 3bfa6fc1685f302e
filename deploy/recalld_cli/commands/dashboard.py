"""Open the dashboard, signed in."""

import json
import os
from typing import Annotated

import typer

from recalld_cli.terminal import CommandError, harmless, tell
from recalld_core.home import Home

app = typer.Typer()


@app.command(rich_help_panel="Memory")
def dashboard(
    open_browser: Annotated[bool, typer.Option("--open/--no-open", help="Open the link in a browser.")] = True,
) -> None:
    """Open the dashboard with a link that signs you in once."""
    import webbrowser

    link = _new_link(Home())
    print(harmless(link), flush=True)
    tell("This link signs you in once, within five minutes.")
    if open_browser:
        webbrowser.open(link)


def _new_link(home: Home) -> str:
    from recalld_cli.client import Client
    from recalld_cli.local.launch import Launch
    from recalld_core.place import launch_folder, look_at

    origin = {"surface": "cli", "profile": os.environ.get("RECALLD_PROFILE", ""), "place": look_at(launch_folder())}
    status, body = Client(home).post("/api/dashboard/link", json.dumps(origin).encode())
    reply = json.loads(body)
    if status != 200:
        raise CommandError(reply["error"]["message"])
    if home.login.exists():
        server = json.loads(home.login.read_bytes())["url"]
    else:
        launch = Launch.last(home)
        assert launch
        server = launch.url
    return f"{server}{reply['path']}"
