"""Look at a folder on the user's machine: its real path and its git checkout.

It reads git's files, since starting git would cost more than a whole hook. Standard library only.
"""

import os
import re
from pathlib import Path

_REMOTE = re.compile(r'^\s*\[remote "([^"]*)"\][^\[]*?^\s*url\s*=\s*"?([^"\r\n]+)', re.MULTILINE)
_URL_START = re.compile(r"^(?:[a-z+]+://)?(?:[^/]*@)?([^/:]*)(?::\d+(?=/))?[:/]*", re.IGNORECASE)


def launch_folder() -> str:
    """The folder that the session started in. An agent's `cd` does not change it."""
    return os.environ.get("CLAUDE_PROJECT_DIR") or os.getcwd()  # noqa: PTH109


def process_key(process_id: str) -> str:
    """Names an agent client's process, which outlasts its sessions."""
    return f"process:{printable(os.uname().nodename)}:{process_id}" if process_id.isdecimal() else ""


def look_at(folder: str, home: str | None = None) -> dict[str, str]:
    """The fields of a `Place` message."""
    real = Path(os.path.realpath(folder))
    real_home = Path(os.path.realpath(home or Path.home()))
    return {"folder": printable(real), "home": printable(real_home)} | checkout_of(real, real_home)


def checkout_of(path: Path, real_home: Path) -> dict[str, str]:
    """A `Place`'s fields for the nearest checkout that holds a path, and none if it lies in none."""
    for checkout in (path, *path.parents):
        if git := _git_folder(checkout):
            real = Path(os.path.realpath(checkout))
            # A repository of dotfiles does not make the whole home folder one project.
            if real in (real_home, Path("/")):
                break
            shared = _shared(git)
            main = shared.parent if shared.name == ".git" else shared
            return {
                "checkout": printable(checkout),
                "repository": printable(real if shared == git else main),
                "remote": _remote(_read(shared / "config")),
                "branch": _branch(_read(git / "HEAD")),
            }
        if checkout == real_home:
            break
    return {}


def shared_git_folder(folder: Path) -> tuple[Path, Path] | None:
    """The checkout that git would see a real path in, and the git folder that its worktrees share."""
    for checkout in (folder, *folder.parents):
        if git := _git_folder(checkout):
            return checkout, _shared(git)
    return None


def _shared(git: Path) -> Path:
    return Path(os.path.realpath(git / _read(git / "commondir")))


def printable(path: str | Path) -> str:
    """A path as valid Unicode, whatever the locale and whatever bytes it has."""
    return os.fsencode(path).decode(errors="backslashreplace")


def _git_folder(checkout: Path) -> Path | None:
    marker = checkout / ".git"
    if _read(marker / "HEAD"):
        return Path(os.path.realpath(marker))
    # In a worktree or a submodule, .git is a file that points to the folder.
    pointer = _read(marker)
    if pointer.startswith("gitdir:"):
        target = os.fsdecode(pointer.removeprefix("gitdir:").strip().encode())
        return Path(os.path.realpath(checkout / target))
    return None


def _remote(config: str) -> str:
    """`host/path`, the same for SSH and HTTPS, and without credentials."""
    remotes = dict(_REMOTE.findall(config))
    url = remotes.get("origin") or next(iter(remotes.values()), "")
    return _URL_START.sub(r"\1/", url.strip(), count=1).rstrip("/").removesuffix(".git").lower()


def _branch(head: str) -> str:
    return head.removeprefix("ref: refs/heads/") if head.startswith("ref: refs/heads/") else ""


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace").strip()
    except OSError:
        return ""
