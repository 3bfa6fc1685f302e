"""Send each file to the server, and say what became of it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from recalld_cli.calls import RefusalError, result_of
from recalld_cli.ingesting.finding import Found, find_files
from recalld_cli.ingesting.reading import UnfitFileError, read_document, title_of
from recalld_cli.terminal import CommandError, harmless, tell


def ingest(paths: Sequence[Path], tags: Sequence[str], profile: str | None) -> bool:
    """Returns whether every file that was named itself went in."""
    for path in paths:
        if not path.exists():
            raise CommandError(f"There is no file or folder {path}. Nothing was added.")
    counts = Counter[str](added=0, updated=0, unchanged=0, skipped=0)
    pending, complete = 0, True
    for found, named in _files(paths):
        try:
            result = _send(found, tags, profile)
        except UnfitFileError as reason:
            tell(f"Skipped {found.source}: {reason}.")
            counts["skipped"] += 1
            complete &= not named
            continue
        counts[_report(result)] += 1
        pending += result["document"]["pendingChunks"]
    print(", ".join(f"{count} {outcome}" for outcome, count in counts.items()) + ".")
    if pending:
        tell("Long documents are found by keyword now, and by meaning once they are embedded in the background.")
    return complete


def _files(paths: Sequence[Path]) -> Iterator[tuple[Found, bool]]:
    """Each file once, and whether it was named itself. Those that were come first."""
    owners: dict[tuple[str, ...], Path] = {}
    for path in sorted(paths, key=Path.is_dir):
        for found in find_files(path):
            key = (*found.repository_names[:1], found.source)
            if key not in owners:
                owners[key] = found.path
            elif owners[key] == found.path:
                continue
            else:
                found = found._replace(objection=f"{found.path} would replace {owners[key]}")
            yield found, not path.is_dir() or found.path == path.resolve()


def _send(found: Found, tags: Sequence[str], profile: str | None) -> dict[str, Any]:
    if found.objection:
        raise UnfitFileError(found.objection)
    text = read_document(found.path)
    arguments = {"title": title_of(found.path, text), "content": text, "source": found.source, "tags": tags or None}
    try:
        return result_of("add_knowledge", arguments | {"repositoryNames": found.repository_names}, profile)
    except RefusalError as refusal:
        if refusal.field in ("title", "content", "source"):
            raise UnfitFileError(str(refusal).rstrip(".")) from None
        raise


def _report(result: dict[str, Any]) -> str:
    document = result["document"]
    source = document["source"]
    outcome = "added" if not result["replaced"] else "updated" if result["changed"] else "unchanged"
    if result["changed"]:
        sections = f"{document['chunkCount']} section{'s' * (document['chunkCount'] > 1)}"
        print(harmless(f"{outcome.title():<8}{source}: {document['title']} ({sections})"), flush=True)
        if result.get("redacted"):
            tell(f"Masked in {source} before it was stored: {', '.join(result['redacted'])}.")
    if not result["indexed"]:
        tell(f"The index is down, so {source} will be recalled once that is back.")
    return outcome
