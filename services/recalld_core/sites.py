"""Where a tool call acts: what the user's disk says of its working folder and of the paths that it names.

A remote server cannot look there, so hooks send this along. Standard library only.
"""

import os
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from recalld_core.place import checkout_of, printable

# The keys of a tool's input that name the file or folder it acts on.
PATH_KEYS = ("file_path", "notebook_path", "path")

# The system opens no path beyond these two limits.
LONGEST_PATH = 4096
_MOST_LINKS = 40
# Further paths of one call, and deeper ones, match as they are written.
_MOST_PATHS = 200
_DEEPEST = 100


class Site(NamedTuple):
    # The path as written, then after each symlink on its way, each with the root of its checkout or "".
    aliases: Sequence[tuple[str, str]]
    # None outside any checkout, and "" on a detached head.
    branch: str | None = None
    is_folder: bool = False
    # Whether it lies in a checkout of the session's repository or, if it was launched in none, in one under its folder.
    is_in_project: bool = False


def named_paths(tool_input: Any, known: Sequence[str] | None) -> Sequence[str]:
    """The paths that a call acts on: those that the client's adapter knows, or else those in its input."""
    if known is not None:
        return known
    named = [tool_input.get(key) for key in PATH_KEYS] if isinstance(tool_input, dict) else []
    return [path for path in named if isinstance(path, str) and path]


def absolute(path: str, cwd: str, home: str) -> str:
    if home and (path == "~" or path.startswith("~/")):
        path = home + path[1:]
    return posixpath.join(cwd, path)


def normal(path: str) -> str:
    return posixpath.normpath(path).replace("//", "/")


def survey(cwd: str, paths: Sequence[str], place: Mapping[str, str]) -> dict[str, Site]:
    """The sites of the working folder and of the paths, by the names given. `place` is that of the launch."""
    sites = {}
    for name in (cwd, *paths[:_MOST_PATHS]):
        path = absolute(name, cwd, place["home"])
        if path.startswith("/") and len(path) <= LONGEST_PATH and path.count("/") <= _DEEPEST:
            # No file has a name with a NUL in it.
            with suppress(ValueError):
                sites[name] = _site(path, place)
    return sites


def read_sites(report: Any) -> dict[str, Site]:
    """What `survey` gave, back from JSON. If it is malformed, paths still match as they are written."""
    try:
        return {
            name: Site(
                [(str(path), str(checkout)) for path, checkout in (written, *resolved)],
                None if branch is None else str(branch),
                bool(is_folder),
                bool(is_in_project),
            )
            for name, ((written, *resolved), branch, is_folder, is_in_project) in report.items()
        }
    except (AttributeError, TypeError, ValueError):
        return {}


def _site(path: str, place: Mapping[str, str]) -> Site:
    aliases = list(islice(_aliases(path), 1 + _MOST_LINKS))
    checkouts = [checkout_of(Path(alias), Path(place["home"])) for alias in aliases]
    real = checkouts[-1]
    return Site(
        [(printable(alias), found.get("checkout", "")) for alias, found in zip(aliases, checkouts, strict=True)],
        branch=next((found["branch"] for found in reversed(checkouts) if found), None),
        is_folder=os.path.isdir(path),  # noqa: PTH112
        is_in_project=bool(real) and _is_of_project(real["repository"], place),
    )


def _is_of_project(repository: str, place: Mapping[str, str]) -> bool:
    return repository == own if (own := place.get("repository")) else Path(repository).is_relative_to(place["folder"])


def _aliases(path: str) -> Iterator[str]:
    """The steps between count too: a repository reached through one link may hold another that leads out of it."""
    yield normal(path)
    real, parts = "/", path.split("/")
    for count, part in enumerate(parts, 1):
        real = normal(f"{real}/{part}")
        if os.path.islink(real):  # noqa: PTH114
            real = os.path.realpath(real)
            yield normal("/".join([real, *parts[count:]]))
