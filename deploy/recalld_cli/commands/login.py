"""Use a remote server in place of the local one."""

import ipaddress
import json
import sys
from pathlib import Path
from urllib.parse import urlsplit

import click

from recalld_cli.local.files import write_private
from recalld_cli.terminal import CommandError, read_text, tell
from recalld_core.home import Home, is_key

app = click.Group()


@app.command()
@click.argument("url", help="The server, such as https://recalld.example.com.")
@click.option("--key", help="The key. Without it, it is asked for or read from stdin.")
@click.option("--allow-http", is_flag=True, help="Send the key unencrypted over a network.")
def login(url: str, key: str | None, allow_http: bool) -> None:
    """Send this machine's commands, hooks and MCP calls to a remote server."""
    url = _server_url(url, allow_http)
    if key is None:
        key = click.prompt("Key", hide_input=True, err=True) if sys.stdin.isatty() else read_text("-")
    key = key.strip()
    if not is_key(key):
        raise CommandError("That is not a key. On the server, `recalld keys create NAME` makes one.")
    saved = json.dumps({"url": url, "key": key})
    _try_out(url, saved)
    home = Home()
    home.root.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_private(home.login, saved)
    print(f"Logged in to {url}. Agent sessions that start from now on use it.")


@app.command()
def logout() -> None:
    """Forget the remote server and its key, and use the local server again."""
    try:
        Home().login.unlink()
    except FileNotFoundError:
        tell("You were not logged in.")
    else:
        print("Logged out. Agent sessions that start from now on use the local server.")


def _server_url(url: str, allow_http: bool) -> str:
    refusal = CommandError("Give the server's URL alone, such as https://recalld.example.com.")
    try:
        parts = urlsplit(url.strip())
        plain = parts.port != 0 and url.isascii() and not (parts.username or parts.query or " " in parts.geturl())
    except ValueError:
        raise refusal from None
    if not (plain and parts.hostname and parts.scheme in ("http", "https")):
        raise refusal
    if parts.scheme == "http" and not allow_http and not _is_loopback(parts.hostname):
        raise CommandError("Plain http would expose the key on the network. Use https, or pass --allow-http.")
    # The URL that MCP clients are given works too.
    return f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/').removesuffix('/mcp')}"


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _try_out(url: str, saved: str) -> None:
    """Use the login from a scratch home, so that a bad one never replaces a good one."""
    import tempfile

    from recalld_cli.doctor import refusal_of

    with tempfile.TemporaryDirectory() as folder:
        scratch = Home(Path(folder))
        write_private(scratch.login, saved)
        if refusal := refusal_of(scratch, "list_profiles", {}):
            raise CommandError(f"Could not log in to {url}. {refusal.partition(' `recalld logout`')[0]}")
