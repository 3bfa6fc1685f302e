"""Which files a folder holds for ingesting, and the source that each is known by."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from recalld_core.place import launch_folder, look_at, printable, shared_git_folder

_SECRET_NAME = re.compile(
    r"\.env(\..*|rc)?|.*\.(env|pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfvars|tfstate(\.backup)?|kubeconfig)"
    r"|id_(rsa|dsa|ecdsa|ed25519)(_\w+)?|[._]?(netrc|npmrc|pypirc|pgpass|htpasswd|git-credentials|kubeconfig)"
    r"|(.*[._-])?(secrets?|credentials?|passwords?)(\.(json|ya?ml|toml|ini|cfg|conf|properties|xml|csv|txt))?"
    r"|(client[_-]secret|service[_-]account).*\.json",
    re.IGNORECASE,
)

# Patterns, each set with the folder that it is relative to. Later ones win.
_Ignores = list[tuple[Path, GitIgnoreSpec]]


class Found(NamedTuple):
    path: Path
    source: str
    # The names of the repository that the source is a path in, if it is one.
    repository_names: tuple[str, ...]
    # Why it is left out, if it is.
    objection: str = ""


def find_files(named: Path) -> Iterator[Found]:
    """A file that the user named, or the files under a folder, in a fixed order."""
    # A link to a file keeps its own name.
    named = named.resolve() if named.is_dir() else named.parent.resolve() / named.name
    checkout = _checkout(named if named.is_dir() else named.parent)
    root = _checkout(Path(launch_folder()).resolve()) or checkout
    names = _repository_names(root) if root else ()
    for path, objection in _walk(named, _inherited(named, checkout)) if named.is_dir() else [(named, "")]:
        # Outside the repository the whole path is the source, so that one README never replaces another.
        source = path.relative_to(root) if root and path.is_relative_to(root) else path
        yield Found(path, printable(source), () if source.is_absolute() else names, objection)


def _checkout(folder: Path) -> Path | None:
    # A place leaves out a repository of dotfiles, but its paths are for showing and may not open.
    found = shared_git_folder(folder) if "checkout" in look_at(os.fspath(folder)) else None
    return found[0] if found else None


def _repository_names(checkout: Path) -> tuple[str, ...]:
    """Its remote, which its clones share, and its main checkout, which named it while it had no remote."""
    place = look_at(os.fspath(checkout))
    main = Path(place["repository"])
    folder = "~" / main.relative_to(place["home"]) if main.is_relative_to(place["home"]) else main
    return tuple(filter(None, (place["remote"], str(folder))))


def _inherited(folder: Path, checkout: Path | None) -> _Ignores:
    """The patterns from above a folder, but for those that ignore the folder itself: the user asked for it."""
    if checkout is None:
        return []
    ignores = _patterns(checkout, _global_ignore_file(checkout)) + _patterns(checkout, _exclude_file(checkout))
    for parent in reversed(folder.parents):
        ignores += _patterns(parent) if parent.is_relative_to(checkout) else []
    return [one for one in ignores if one[0] == folder or not _is_ignored(folder, [one])]


def _global_ignore_file(checkout: Path) -> Path:
    with suppress(OSError, subprocess.CalledProcessError):
        asking = ["git", "config", "--type=path", "--get", "core.excludesFile"]
        return Path(os.fsdecode(subprocess.check_output(asking, cwd=checkout, stderr=subprocess.DEVNULL)).rstrip("\n"))
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git", "ignore")


def _exclude_file(checkout: Path) -> Path:
    """A worktree has that of its main checkout."""
    found = shared_git_folder(checkout)
    return (found[1] if found else checkout / ".git") / "info" / "exclude"


def _patterns(folder: Path, name: str | Path = ".gitignore") -> _Ignores:
    if not os.access(folder / name, os.R_OK) or not (folder / name).is_file():
        return []
    lines = (folder / name).read_text(encoding="utf-8-sig", errors="replace").splitlines()
    return [(folder, GitIgnoreSpec.from_lines(filter(_is_pattern, lines)))]


def _is_pattern(line: str) -> bool:
    """Git passes over a malformed line, which pathspec refuses."""
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True


def _is_ignored(path: Path, ignores: _Ignores) -> bool:
    ending = "/" if path.is_dir() else ""
    verdicts = (spec.check_file(f"{path.relative_to(base)}{ending}").include for base, spec in reversed(ignores))
    return next((verdict for verdict in verdicts if verdict is not None), False)


def _walk(folder: Path, ignores: _Ignores) -> Iterator[tuple[Path, str]]:
    try:
        paths, ignores = sorted(folder.iterdir()), ignores + _patterns(folder)
    except OSError as error:
        yield folder, f"it cannot be read ({error.strerror})"
        return
    for path in paths:
        if path.name == ".git" or _is_ignored(path, ignores):
            continue
        if path.is_symlink():
            yield path, "it is a symbolic link. Name it to add it"
        elif _SECRET_NAME.fullmatch(path.name):
            yield path, "its name says that it holds secrets. Name it to add it"
        elif path.name.startswith("."):
            yield path, "it is hidden. Name it to add it"
        elif path.is_dir():
            # A nested repository has patterns of its own, and those from outside stop at it.
            is_nested = os.path.lexists(path / ".git") and _checkout(path) == path
            yield from _walk(path, _inherited(path, path) if is_nested else ignores)
        else:
            yield path, ""
