"""An asset as files in a client's folder: which names are safe there, and what is written."""

import re
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

from recalld.errors import invalid, quoted, too_large
from recalld.v1.assets_pb2 import AddAssetRequest, SyncedFile
from recalld_core.contract import limit_of
from recalld_core.database import Row
from recalld_core.markdown import plain
from recalld_core.messages import from_row
from recalld_core.text import caseless, one_line
from recalld_topics.front_matter import own_description, with_front_matter

MAX_ASSET_BYTES = limit_of(AddAssetRequest, "body")
_SKILL_FILE = "SKILL.md"
_NAME = re.compile(r"[^\W_](?:[\w.-]*\w)?")
# Under the 255 that file systems allow, with room for an extension.
_MAX_NAME_BYTES = 240


def checked_columns(asset: Mapping[str, Any]) -> dict[str, Any]:
    """The columns to store for a `kind`, `name`, `body` and `files`, if they are safe to write to a disk."""
    name, body = asset["name"], plain(asset["body"])
    if not _NAME.fullmatch(name) or len(name.encode()) > _MAX_NAME_BYTES:
        raise invalid("name", "becomes a file's name, so use letters, digits, `-` and `_`, as in `release-notes`.")
    if not body.strip():
        raise invalid("body", "must not be blank.")
    files = [{"path": file["path"].removeprefix("./"), "content": file["content"]} for file in asset["files"]]
    _check_paths([file["path"] for file in files], taken=[_SKILL_FILE] if asset["kind"] == "skill" else [])
    size = len(body.encode()) + sum(len(file["content"].encode()) for file in files)
    if size > MAX_ASSET_BYTES:
        raise too_large("files" if files else "body", MAX_ASSET_BYTES, "bytes for the body and files together")
    listed = one_line(own_description(body), limit_of(AddAssetRequest, "description"))
    derived = {"name_key": caseless(name), "own_description": listed, "bytes": size}
    return {**asset, "body": body, "files": files, **derived}


def files_of(asset: Row) -> list[SyncedFile]:
    kind, name = asset["kind"], asset["name"]
    # A client would take any Markdown file under commands/ or agents/ for one more of them.
    folder = f"skills/{name}" if kind == "skill" else f"assets/{kind}s/{name}"
    main = f"{folder}/{_SKILL_FILE}" if kind == "skill" else f"{kind}s/{name}.md"
    fields = {} if kind == "command" else {"name": name}
    fields["description"] = asset["description"].strip() or own_description(asset["body"]) or name
    contents = {main: with_front_matter(asset["body"], fields)}
    contents |= {f"{folder}/{file['path']}": plain(file["content"]) for file in asset["files"]}
    return [
        from_row(SyncedFile, asset, path=path, content=content, executable=content.startswith("#!"), asset_name=name)
        for path, content in contents.items()
    ]


def _check_paths(paths: Sequence[str], taken: Sequence[str]) -> None:
    files = {PurePosixPath(caseless(path)) for path in taken}
    folders: set[PurePosixPath] = set()
    for path in paths:
        if problem := _problem_with(path):
            raise invalid("files.path", f"{quoted(path)} {problem}")
        key = PurePosixPath(caseless(path))
        if key in files or key in folders or files.intersection(key.parents):
            problem = "collides with another of the asset's files on a disk that ignores case. Rename it."
            raise invalid("files.path", f"{quoted(path)} {problem}")
        files.add(key)
        folders.update(key.parents)


def _problem_with(path: str) -> str:
    if re.match(r"[/\\~]|[A-Za-z]:[/\\]", path) or ".." in re.split(r"[/\\]", path):
        return "must stay inside the asset's folder. Use a relative path such as scripts/check.sh."
    for character in path:
        if character in '\\:*?"<>|' or not character.isprintable():
            return f"has the character {quoted(character)}, which some disks refuse in a name. Rename it."
    for part in path.split("/"):
        if not 0 < len(part.encode()) <= _MAX_NAME_BYTES:
            return f"has a name that is empty, or over {_MAX_NAME_BYTES} bytes. Rename it."
        # Windows drops a last dot or space.
        if part != part.strip().rstrip(".") or part.startswith("~"):
            return "has a name that starts with a space or `~`, or ends with a space or a dot. Rename it."
        if caseless(part) == ".git":
            return "has the name of git's own folder. Rename it."
    return ""
