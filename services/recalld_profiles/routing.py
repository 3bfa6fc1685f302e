"""Which route covers a folder. Pure path logic: the server never looks at the user's disk."""

import posixpath
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from recalld.errors import invalid, too_large
from recalld.v1.place_pb2 import Place
from recalld.v1.profiles_pb2 import SetRouteRequest
from recalld_core.contract import limit_of

MAX_DIR_BYTES = limit_of(SetRouteRequest, "dir")


@dataclass(frozen=True, kw_only=True, slots=True)
class Route:
    dir: str
    portable_dir: str
    recursive: bool
    automatic: bool
    remote: str
    profile_id: str
    profile_name: str


def lineage(path: str) -> list[str]:
    """A path and each folder above it, nearest first."""
    parts = path.rstrip("/").split("/")
    return ["/".join(parts[:end]) or "/" for end in range(len(parts), 0, -1)]


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(f"{folder.rstrip('/')}/")


def portable(path: str, place: Place) -> str:
    if place.home not in ("", "/") and is_within(path, place.home):
        return f"~{path.removeprefix(place.home)}"
    return path


def named_dir(text: str, place: Place) -> tuple[str, str]:
    """A tool's `dir` argument, as it stands and in its portable form."""
    if place.home and is_within(text, "~"):
        text = place.home + text[1:]
    if not text.startswith("/") and not is_within(text, "~"):
        raise invalid("dir", "must be an absolute path, or start with `~/`.")
    if len(text.encode()) > MAX_DIR_BYTES:
        raise too_large("dir", MAX_DIR_BYTES, "bytes")
    path = posixpath.normpath(text).replace("//", "/")
    return path, portable(path, place)


def in_main_checkout(place: Place) -> str:
    """The folder, or for a worktree the same place in its main checkout."""
    return place.repository + place.folder.removeprefix(place.checkout) if place.repository else place.folder


def own_root(place: Place) -> str | None:
    """What the folder's automatic route would cover: its repository, else itself. None if it may have none."""
    root = place.repository or place.folder
    return None if root in ("", "/", place.home) else root


def possible_dirs(place: Place) -> list[str]:
    """Every spelling of a route's folder that could cover this place."""
    paths = {*lineage(place.folder), *lineage(in_main_checkout(place))} if place.folder else set()
    return [*paths, *{portable(path, place) for path in paths}]


def displaced(routes: Sequence[Route], place: Place) -> list[Route]:
    """The automatic routes for this place's path that belong to a repository with another remote."""
    root = own_root(place)
    here = [route for route in routes if route.automatic and root and _is_for(route, root, place)]
    # A repository that lost its remote looks like a new one. To lose its rules is worse than to inherit some.
    if place.repository and not place.remote and len(here) == 1:
        return []
    # With no remote on record, the repository had none yet when it got its route.
    return [route for route in here if route.remote not in ("", place.remote)]


def choose(routes: Iterable[Route], place: Place) -> Route | None:
    """Of routes that are not `displaced`, the longest that covers the place.

    A worktree's own routes come before its main checkout's.
    """
    # Of two routes for one folder, the user's own wins, then the one that knows the remote.
    ranked = sorted(routes, key=lambda route: (route.automatic, not route.remote))
    main = in_main_checkout(place)
    steps = [(path, main) for path in lineage(main)]
    if place.checkout != place.repository:
        steps[:0] = [(path, place.folder) for path in lineage(place.folder) if is_within(path, place.checkout)]
    for path, folder in steps:
        for route in ranked:
            if _is_for(route, path, place) and _covers(route, path, folder, place):
                return route
    return None


def _is_for(route: Route, path: str, place: Place) -> bool:
    return route.dir == path or route.portable_dir == portable(path, place)


def _covers(route: Route, path: str, folder: str, place: Place) -> bool:
    if route.automatic:
        return path == own_root(place)
    return route.recursive or path == folder
