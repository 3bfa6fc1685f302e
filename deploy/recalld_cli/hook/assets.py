"""Write a profile's skills, commands and agents into a project's client folder.

Only a file that recalld wrote, and that is still as it was written, is ever replaced or removed. The record
of those files is in recalld's home, where a repository cannot supply one. It follows a project that is moved.
"""

import hashlib
import json
import os
import re
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from recalld_cli.local.files import locked
from recalld_core.home import Home
from recalld_core.place import shared_git_folder
from recalld_gateway.sessions.rule_copy import replace_privately

_ASSET_FOLDERS = ("skills", "commands", "agents", "assets")
# Oh-My-Pi passes over commands that git ignores, unless this says otherwise.
_SHOW_COMMANDS = {"path": "commands/.ignore", "content": "!*.md\n", "executable": False}


def sync(home: Home, project: Path, client_folder: str, files: list[dict[str, Any]]) -> tuple[bool, list[str]]:
    """Whether the client should load its assets again, and the files that are newly found to be in the way."""
    root = project / client_folder
    record = home.hooks / "assets" / f"{_digest(os.fsencode(root))[:24]}.json"
    former = _record_before_move(root, record)
    if not project.is_dir() or not (files or former or record.exists()):
        return False, []
    if client_folder == ".omp" and any(file["path"].startswith("commands/") for file in files):
        files = [*files, _SHOW_COMMANDS]
    record.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with locked(record.with_suffix(".lock")):
        if former:
            # Another session that starts here may have taken it already.
            with suppress(FileNotFoundError):
                former.replace(record)
        before = _read(record)
        written, skipped = _apply(root, before["written"], {file["path"]: file for file in files})
        times = {name: _modified(root / name) for name in written}
        after = {"root": os.fspath(root), "written": written, "times": times, "skipped": skipped}
        replace_privately(record, json.dumps(after).encode())
        if former:
            _hide_from_git(root, [], former)
        _hide_from_git(root, sorted(written), record)
    return bool(files) or written != before["written"], [
        f"{client_folder}/{name}" for name in skipped if name not in before["skipped"]
    ]


def _read(record: Path) -> dict[str, Any]:
    empty = {"root": "", "written": {}, "times": {}, "skipped": []}
    try:
        return empty | dict(json.loads(record.read_bytes()))
    except (OSError, TypeError, ValueError):
        return empty


def _record_before_move(root: Path, own: Path) -> Path | None:
    """The record of another folder, whose files have left it and are here."""
    if not os.path.lexists(root) or _holds_files_of(root, _read(own)):
        return None
    for record in own.parent.glob("*.json"):
        kept = _read(record)
        if _holds_files_of(root, kept) and not _holds_files_of(Path(kept["root"]), kept):
            return record
    return None


def _holds_files_of(root: Path, kept: dict[str, Any]) -> bool:
    """A move keeps a file's time, which tells it from the same text that the user copied or checked out."""
    return any(
        _modified(root / name) == time and _present_digest(root, name) == kept["written"][name]
        for name, time in kept["times"].items()
    )


def _modified(path: Path) -> int | None:
    """In whole seconds, since disks differ in what they keep of the rest."""
    try:
        return int(path.lstat().st_mtime)
    except OSError:
        return None


def _apply(root: Path, before: dict[str, str], wanted: dict[str, dict[str, Any]]) -> tuple[dict[str, str], list[str]]:
    """The digests of the files that are recalld's afterwards, and the names that it could not have."""
    ours = {name: digest for name, digest in before.items() if _present_digest(root, name) == digest}
    for name in ours.keys() - wanted.keys():
        with suppress(OSError):
            (root / name).unlink()
            del ours[name]
            _remove_empty_folders(root, name)

    # A skill's other files must not join a skill of the user's own that has its name.
    taken = tuple(
        name.removesuffix("SKILL.md")
        for name in wanted
        if re.fullmatch(r"skills/[^/]+/SKILL\.md", name) and name not in before and os.path.lexists(root / name)
    )
    skipped = []
    for name, file in wanted.items():
        content = file["content"].encode()
        if ours.get(name) == _digest(content):
            continue
        is_free = name in ours or not (os.path.lexists(root / name) or name.startswith(taken))
        if is_free and _is_inside(root, name) and _write(root / name, content, executable=file["executable"]):
            ours[name] = _digest(content)
        else:
            skipped.append(name)
    # An edited file stays on record, so that it stays out of `git status` and is recalld's again if restored.
    return {name: before[name] for name in skipped if name in before} | ours, skipped


def _is_inside(root: Path, name: str) -> bool:
    """Whether the name stays within an asset folder, with no symlink on the way."""
    parts = name.split("/")
    plain = parts[0] in _ASSET_FOLDERS and not {"", ".", "..", ".git"} & set(parts) and name.isprintable()
    path = f"{root}/{name}"
    return plain and os.path.realpath(path) == path


def _present_digest(root: Path, name: str) -> str | None:
    path = root / name
    try:
        return _digest(path.read_bytes()) if _is_inside(root, name) and path.is_file() else None
    except OSError:
        return None


def _write(path: Path, content: bytes, *, executable: bool) -> bool:
    draft = path.with_name(f".recalld-{os.getpid()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o777 if executable else 0o666)) as file:
            file.write(content)
        draft.replace(path)
    except OSError:
        with suppress(OSError):
            draft.unlink()
        return False
    return True


def _remove_empty_folders(root: Path, name: str) -> None:
    for folder in PurePosixPath(name).parents[:-1]:
        (root / folder).rmdir()


def _hide_from_git(root: Path, names: list[str], record: Path) -> None:
    """List the files in the repository's own exclude file, which is not committed. Worktrees share it."""
    found = shared_git_folder(root.parent)
    if found is None:
        return
    checkout, git = found
    exclude = git / "info" / "exclude"
    if os.path.realpath(exclude) != os.fspath(exclude):
        return
    mark = f"assets of {record.stem[:12]}"
    start, end = f"# recalld: {mark}\n".encode(), f"# recalld: end of {mark}\n".encode()
    paths = (os.fsencode(root.relative_to(checkout) / name).replace(b"\n", b"?") for name in names)
    lines = b"".join(b"/%b\n" % re.sub(rb"[\\*\[ ]", rb"\\\g<0>", path) for path in paths)
    with locked(record.with_name("git.lock")):
        old = exclude.read_bytes() if exclude.exists() else b""
        rest = re.sub(re.escape(start) + b".*?" + re.escape(end), b"", old, flags=re.DOTALL)
        separator = b"\n" if rest and not rest.endswith(b"\n") else b""
        new = rest + separator + start + lines + end if names else rest
        if new != old:
            exclude.parent.mkdir(exist_ok=True)
            exclude.write_bytes(new)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
