"""Remember and recall by hand, and call any tool."""

import json
import shlex
import sys
import textwrap
from collections.abc import Sequence
from typing import Any

import click

from recalld_cli.terminal import CommandError, harmless, read_text, tell
from recalld_core.text import one_line

_EXCERPT_CHARACTERS = 300
# These keep no history, so deleting one erases it.
_DELETED_FOR_GOOD = {
    "topic": "delete_topic",
    "action": "delete_action",
    "asset": "delete_asset",
    "atom": "delete_voice_atom",
}

app = click.Group()

profile_option = click.option("--profile", "-p", help="A profile's name, in place of this folder's profile.")
tags_option = click.option("--tag", "-t", "tags", multiple=True, help="A tag. May be repeated.")


@app.command()
@click.argument("text", nargs=-1, required=True, help="One self-contained fact, or - to read it from stdin.")
@tags_option
@profile_option
def remember(text: Sequence[str], tags: Sequence[str], profile: str | None) -> None:
    """Remember a fact in this folder's profile."""
    from recalld_cli.calls import result_of

    arguments = {"content": read_text(" ".join(text)).strip(), "tags": [read_text(tag) for tag in tags]}
    result = result_of("fact_add", arguments, profile)
    print(f"{'Remembered' if result['created'] else 'Already remembered'} as {harmless(result['fact']['id'])}.")
    if result.get("redacted"):
        tell(f"Masked before it was stored: {', '.join(result['redacted'])}.")
    if result.get("group"):
        tell(f"It is disputed, and stays out of recall until the conflict {result['group']} is resolved.")
    if not result["indexed"]:
        tell("The index is down, so it will be recalled once that is back. `recalld doctor` says more.")
    if result["similar"]:
        print("These say nearly the same:")
        for similar in result["similar"]:
            print(harmless(f"  {similar['id']}  {similar['summary']}"))


@app.command()
@click.argument("query", nargs=-1, required=True, help="A question or keywords, or - to read them from stdin.")
@click.option("--limit", "-n", type=click.IntRange(min=1), metavar="N", default=10, help="The most results to show.")
@click.option("--full", is_flag=True, help="Show sections of documents whole.")
@tags_option
@profile_option
def recall(query: Sequence[str], limit: int, full: bool, tags: Sequence[str], profile: str | None) -> None:
    """Search this folder's profile, by meaning and by keyword."""
    from recalld_cli.calls import result_of

    arguments = {"query": read_text(" ".join(query)), "limit": limit, "tags": [read_text(tag) for tag in tags]}
    result = result_of("recall", arguments, profile)
    for rank, hit in enumerate(result["hits"], start=1):
        _show_hit(rank, hit, full=full)
    if not result["hits"]:
        tell("Nothing found.")
    if result.get("conflicts"):
        tell("Disputed facts match too, and are left out. `recalld call list_conflicts` shows them.")


def _show_hit(rank: int, hit: dict[str, Any], *, full: bool) -> None:
    # A whole section would push the next hits off the screen.
    text = one_line(hit["content"], _EXCERPT_CHARACTERS) if "documentId" in hit and not full else hit["content"]
    # Indented, so that no line of stored text can pass for a result of its own.
    print(f"{rank:>2}. {textwrap.indent(harmless(text).strip(), '    ').lstrip()}")
    details = [
        hit.get("documentId", hit["id"]),
        hit["createdAt"][:10],
        *map(hit.get, ("status", "subject", "title", "heading")),
    ]
    click.secho(f"    {harmless('  '.join(' '.join(detail.split()) for detail in details if detail))}", dim=True)


@app.command()
@click.argument("fact_id", metavar="ID", help="A fact's id.")
@profile_option
def restore(fact_id: str, profile: str | None) -> None:
    """Bring a retired or archived fact back into recall."""
    from recalld_cli.calls import result_of

    fact = result_of("fact_restore", {"id": read_text(fact_id)}, profile)["fact"]
    print(harmless(f"Restored {fact['id']}: {fact['content']}"))


@app.command()
@click.argument("record_id", metavar="ID", help="A record's id.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask at a terminal.")
@profile_option
def erase(record_id: str, yes: bool, profile: str | None) -> None:
    """Remove a record and its history for good."""
    from recalld_cli.calls import result_of
    from recalld_core.contract import tools
    from recalld_core.ids import normal_id, type_of

    record_id = normal_id(read_text(record_id))
    erasers = {name.removesuffix("_erase"): name for name in tools() if name.endswith("_erase")} | _DELETED_FOR_GOOD
    if (tool := erasers.get(type_of(record_id))) is None:
        _refuse_name_of_document(record_id, profile)
        starts = ", ".join(f"{record_type}_" for record_type in erasers)
        raise CommandError(f"`{record_id}` is not the id of a record that can be erased. Those start with {starts}")
    if sys.stdin.isatty() and not yes:
        click.confirm(harmless(f"Erase {record_id} and its history? This cannot be undone."), abort=True)
    result_of(tool, {"id": record_id}, profile)
    result_of("unlink_all", {"id": record_id})
    print(harmless(f"Erased {record_id}."))


def _refuse_name_of_document(name: str, profile: str | None) -> None:
    """Whoever names one section may not mean to lose the whole document, so they are only led to its id."""
    from recalld_cli.calls import RefusalError, result_of

    try:
        document = result_of("get_knowledge", {"id": name}, profile)["document"]
    except RefusalError:
        return
    command = f"recalld erase {document['id']}" + (f" --profile {shlex.quote(profile)}" if profile else "")
    raise CommandError(f'`{name}` belongs to the document "{document["title"]}". To erase all of it, run `{command}`.')


def _tool_names(_context: click.Context, _argument: click.Parameter, incomplete: str) -> list[str]:
    from recalld_core.contract import tools

    return [name for name in tools() if name.startswith(incomplete)]


@app.command()
@click.argument("tool", shell_complete=_tool_names, help="A tool's name.")
@click.argument("arguments", metavar="[JSON]", default="{}", help="A JSON object, or - for stdin.")
@profile_option
def call(tool: str, arguments: str, profile: str | None) -> None:
    """Call any tool and print its JSON. Exits 1 on a tool error."""
    from recalld_cli.calls import call_tool

    example = """Pass one such as '{"query": "staging"}'."""
    try:
        parsed = json.loads(read_text(arguments))
    except (ValueError, RecursionError) as error:
        raise CommandError(f"The arguments are not a JSON object ({error}). {example}") from None
    if not isinstance(parsed, dict):
        raise CommandError(f"The arguments are not a JSON object. {example}")
    text, is_error = call_tool(read_text(tool), parsed, profile)
    print(harmless(text))
    sys.exit(int(is_error))
