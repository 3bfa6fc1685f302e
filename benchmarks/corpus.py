"""Technical sentences that every machine has and nothing was tuned to: those of Python's own library."""

import itertools
import random
import re
import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path

from recalld_core.ids import new_id
from recalld_core.transfer.file_format import header, row_line, trailer

_PROSE = re.compile(r'"""(.*?)"""|((?:^[ \t]*#.*?\n)+)', re.DOTALL | re.MULTILINE)
_SENTENCE = re.compile(r"[A-Z][a-z]+ [\w ,'()-]{30,140}\.")


def sentences() -> Iterator[str]:
    """Without end, in a fixed order, and never the same twice: once all are used they come again with a number."""
    found = set()
    for path in Path(sysconfig.get_path("stdlib")).rglob("*.py"):
        if "site-packages" not in path.parts:
            for parts in _PROSE.findall(path.read_text(encoding="latin-1")):
                found.update(_SENTENCE.findall(" ".join("".join(parts).replace("#", " ").split())))
    ordered = random.Random(0).sample(sorted(found), len(found))
    yield from ordered
    yield from (f"{sentence} ({number})" for number in itertools.count(2) for sentence in ordered)


def write_facts(path: Path, profile: str, contents: Iterable[str]) -> None:
    """Write an export file, which `recalld import` stores far sooner than one call for each fact would."""
    profile_id, rows = new_id("profile"), 1
    about = {"profile_id": profile_id, "kind": "fact", "status": "verified", "standalone": True}
    with path.open("w", encoding="utf-8") as file:
        file.write(header())
        file.write(row_line("profiles.profiles", {"id": profile_id, "name": profile, "name_key": profile}))
        for content in contents:
            file.write(row_line("memory.facts", {"id": new_id("fact"), "content": content, **about}))
            rows += 1
        file.write(trailer(rows))
