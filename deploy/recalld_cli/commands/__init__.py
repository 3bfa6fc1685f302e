"""The commands, one module to a group. Each imports what is heavy only when it runs."""

import io
import sys
from typing import Annotated

import typer

from recalld import VERSION
from recalld_cli.commands import clients, dashboard, data, ingest, login, memory, operator, server
from recalld_cli.terminal import CommandError, tell

app = typer.Typer(
    help="Lasting memory for coding agents.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for group in (memory, clients, dashboard, ingest, data, server, operator, login):
    app.add_typer(group.app)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"recalld {VERSION}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command(rich_help_panel="Agents")
def mcp() -> None:
    """Serve the tools to an MCP client over stdio."""
    # Listed for the help and for completion: `__main__` runs it.


@app.command(rich_help_panel="Agents")
def hook() -> None:
    """Answer the Claude Code hook event on stdin."""
    # As for `mcp`.


def run(arguments: list[str]) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(arguments, prog_name="recalld")
    except (CommandError, OSError) as error:
        tell(f"recalld: {error}")
        sys.exit(1)
