"""Take your data out, and bring it in."""

from pathlib import Path
from typing import Any

import click

from recalld_cli.terminal import harmless, read_text, tell


class _File(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == "-":
            self.fail("standard input and output are not supported here. Name a file, or ./- for one of that name.")
        return super().convert(value, param, ctx)


_FILE = _File(dir_okay=False, path_type=Path)

app = click.Group()


@app.command()
@click.argument("file", type=_FILE, help="The JSON Lines file to write, or to replace.")
@click.option("--profile", "-p", help="Only this profile.")
def export(file: Path, profile: str | None) -> None:
    """Write the whole account, or one profile, to a file, with ids and history."""
    from recalld_cli.transfer.exporting import export_to

    rows = export_to(file, None if profile is None else read_text(profile))
    print(harmless(f"Exported {rows:,} rows to {file}."))


@app.command("import")
@click.argument(
    "file", type=_FILE, help="An export of recalld or Mem0, or the memory.jsonl of the reference MCP memory server."
)
@click.option("--profile", "-p", help="For another tool's file: a profile in place of this folder's.")
@click.option(
    "--wait", type=click.IntRange(min=0), metavar="SECONDS", default=30, help="How long to wait for the index."
)
def import_(file: Path, profile: str | None, wait: int) -> None:
    """Add a file's records. None that is here already is overwritten."""
    from recalld_cli.transfer.importing import import_from, wait_for_index

    report = import_from(file, None if profile is None else read_text(profile))
    added, merged = (
        ", ".join(f"{one['table'].replace('_', ' ')} {one[key]:,}" for one in report["outcomes"] if one[key])
        for key in ("added", "merged")
    )
    print(harmless(f"Added: {added}." if added else "No new records."))
    if merged:
        print(harmless(f"Already here under the same name or text: {merged}."))
    for note in report["notes"]:
        tell(note)
    if pending := wait_for_index(wait):
        tell(f"{pending:,} records are still being indexed, in the background. Recall finds each once it is.")
