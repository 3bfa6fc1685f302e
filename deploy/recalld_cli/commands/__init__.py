"""The commands, one module to a group. Each imports what is heavy only when it runs."""

import io
import sys
from itertools import chain

import click
from click.shell_completion import get_completion_class

from recalld import VERSION
from recalld_cli.commands import clients, dashboard, data, ingest, login, memory, operator, server
from recalld_cli.terminal import CommandError, tell, worded

_shell = click.Group()

_SECTIONS = {
    "Memory": [memory.app, dashboard.app, ingest.app],
    "Agents": [clients.app],
    "Your data": [data.app],
    "Server": [server.app],
    "Operating": [operator.app],
    "Remote server": [login.app],
    "Shell": [_shell],
}


@_shell.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish", "powershell"]))
def completion(shell: str) -> None:
    """Print the script that completes commands and tools' names.

    For bash, put `eval "$(recalld completion bash)"` in ~/.bashrc.
    """
    completer = get_completion_class(shell)
    assert completer
    print(completer(app, {}, "recalld", "_RECALLD_COMPLETE").source())


def _commands_of(*groups: click.Group) -> dict[str, click.Command]:
    return {name: command for group in groups for name, command in group.commands.items()}


class _Commands(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, groups in _SECTIONS.items():
            commands = _commands_of(*groups).items()
            with formatter.section(heading):
                formatter.write_dl([(name, command.get_short_help_str(200)) for name, command in commands])


app = _Commands(
    commands=_commands_of(*chain(*_SECTIONS.values())),
    help="Lasting memory for coding agents.",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120, "show_default": True},
)
click.version_option(VERSION, message="recalld %(version)s", help="Show the version.")(app)


def run(arguments: list[str]) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(arguments, prog_name="recalld")
    except (CommandError, OSError) as error:
        tell(f"recalld: {worded(error)}")
        sys.exit(1)
