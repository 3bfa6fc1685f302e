"""Add files and folders as documents."""

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from recalld_cli.commands.memory import profile_option, tags_option
from recalld_cli.terminal import read_text

app = click.Group()


@app.command()
@click.argument(
    "paths",
    nargs=-1,
    required=True,
    type=click.Path(readable=False, path_type=Path),
    help="Text files, or folders of them.",
)
@tags_option
@profile_option
def ingest(paths: Sequence[Path], tags: Sequence[str], profile: str | None) -> None:
    """Store files and folders as documents, keyed by their path in the repository.

    In a folder it leaves out what git ignores, and hidden, secret, binary and oversized files.
    """
    from recalld_cli.ingesting import sending

    sys.exit(int(not sending.ingest(paths, [read_text(tag) for tag in tags], profile)))
