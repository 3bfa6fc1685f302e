"""Connect an agent client, and disconnect it."""

import sys

import click

from recalld_cli.terminal import tell
from recalld_core.home import Home

client_argument = click.argument(
    "client", type=click.Choice(["claude-code", "omp", "claude-desktop"], case_sensitive=False)
)

app = click.Group()


@app.command()
@client_argument
@click.option(
    "--allow-tools/--no-allow-tools",
    default=None,
    help="Let Claude Code read memory and add notes without asking each time.",
)
def install(client: str, allow_tools: bool | None) -> None:
    """Connect an agent client, and fetch all that its first session needs."""
    from recalld_cli.clients.setups import SETUPS, ClaudeCode
    from recalld_cli.local import lifecycle

    home = Home()
    # Broken settings are named before the long first start, and read again after it.
    if isinstance(SETUPS[client](home), ClaudeCode) and allow_tools is None:
        if sys.stdin.isatty():
            question = "Let Claude Code read recalld's memory and add notes without asking each time?"
            allow_tools = click.confirm(question, default=True, err=True)
        else:
            tell("To spare the permission prompts for tools that read or add notes, pass --allow-tools.")
    if not home.login.exists():
        lifecycle.up(home, resume=True)
    setup = SETUPS[client](home)
    if allow_tools and isinstance(setup, ClaudeCode):
        setup.spare_prompts()
    setup.install()
    print(f"{setup.title} uses recalld from its next start. The settings are in {setup.settings.path}.")


@app.command()
@client_argument
def uninstall(client: str) -> None:
    """Disconnect an agent client. The server and its data stay."""
    from recalld_cli.clients.setups import SETUPS

    setup = SETUPS[client](Home())
    print(f"{setup.title} no longer uses recalld." if setup.uninstall() else f"{setup.title} was not using recalld.")


@app.command()
def mcp() -> None:
    """Serve the tools to an MCP client over stdio."""
    # Listed for the help and for completion: `__main__` runs it.


@app.command()
def hook() -> None:
    """Answer the Claude Code hook event on stdin."""
    # As for `mcp`.
