"""A client's JSON settings, edited so that the rest of them, and the way that they were saved, stay as they are."""

import codecs
import copy
import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from recalld_cli.local.files import private_file
from recalld_cli.terminal import CommandError, failing_as

T = TypeVar("T", dict[str, Any], list[Any])


class SettingsFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        with failing_as(f"{path} cannot be read"):
            self._saved = path.read_bytes() if path.exists() else b""
        try:
            self._text = self._saved.decode("utf-8-sig")
            self.values: dict[str, Any] = json.loads(self._text.strip() or "{}")
        except UnicodeError:
            raise self._broken("it is not UTF-8") from None
        except (ValueError, RecursionError) as error:
            raise self._broken(f"it is not valid JSON ({error})") from None
        if not isinstance(self.values, dict):
            raise self._broken("it holds no JSON object")
        self._before = copy.deepcopy(self.values)

    def section(self, *keys: str, empty: T) -> T:
        """The object or list under these keys, which is added if it is missing."""
        parent = self.section(*keys[:-1], empty={}) if len(keys) > 1 else self.values
        if parent.get(keys[-1]) is None:
            parent[keys[-1]] = empty
        found = parent[keys[-1]]
        if not isinstance(found, type(empty)):
            raise self._broken(f"`{'.'.join(keys)}` is not {'a list' if empty == [] else 'an object'}")
        return found

    def remove(self, *keys: str) -> None:
        """Remove the value under these keys, and the objects that it leaves empty."""
        _remove(self.values, keys)

    def save(self) -> bool:
        """Whether there was anything to change."""
        if self.values == self._before:
            return False
        indent = re.search(r"^[ \t]+(?=\")", self._text, re.MULTILINE)
        text = json.dumps(self.values, indent=indent[0] if indent else 2, ensure_ascii=False)
        text += "\n" if self._text.endswith("\n") or not self._text else ""
        data = text.replace("\n", "\r\n" if "\r\n" in self._text else "\n").encode(errors="backslashreplace")
        replace_file(self.path, codecs.BOM_UTF8 + data if self._saved.startswith(codecs.BOM_UTF8) else data)
        return True

    def _broken(self, problem: str) -> CommandError:
        return CommandError(f"{self.path} was left alone: {problem}. Correct it, and run this again.")


def replace_file(path: Path, data: bytes) -> None:
    """The file keeps its mode and owner. What is new gets the owner of its folder, also when root writes it."""
    # Settings are often a link into a repository of dotfiles.
    target = Path(os.path.realpath(path))
    with failing_as(f"{path} cannot be written"):
        missing = [folder for folder in target.parents if not folder.exists()]
        model = (target if target.exists() else target.parents[len(missing)]).stat()
        for folder in reversed(missing):
            folder.mkdir(exist_ok=True)
            # Only root may give a file away.
            with suppress(OSError):
                os.lchown(folder, model.st_uid, model.st_gid)
        with private_file(target) as file:
            file.write(data)
            if target.exists():
                os.fchmod(file.fileno(), model.st_mode)
            with suppress(OSError):
                os.fchown(file.fileno(), model.st_uid, model.st_gid)


def _remove(values: Any, keys: tuple[str, ...]) -> bool:
    if not isinstance(values, dict) or keys[0] not in values:
        return False
    if len(keys) > 1 and not _remove(values[keys[0]], keys[1:]):
        return False
    if len(keys) == 1 or not values[keys[0]]:
        del values[keys[0]]
    return True
