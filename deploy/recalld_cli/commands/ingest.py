"""Add files and folders as documents."""

from pathlib import Path
from typing import Annotated

import typer

from recalld_cli.commands.memory import PANEL, ProfileOption, Tags
from recalld_cli.terminal import read_text

app = typer.Typer()


@app.command(rich_help_panel=PANEL)
def ingest(
    paths: Annotated[list[Path], typer.Argument(help="Text files, or folders of them.", readable=False)],
    tags: Tags = None,
    profile: ProfileOption = None,
) -> None:
    """Store files and folders as documents, keyed by their path in the repository.

    In a folder it leaves out what git ignores, and hidden, secret, binary and oversized files.
    """
    from recalld_cli.ingesting import sending

    raise typer.Exit(int(not sending.ingest(paths, [read_text(tag) for tag in tags or ()], profile)))
