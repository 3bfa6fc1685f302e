"""The copy of the `ask` and `deny` rules on the user's machine, which holds while the server is down."""

import hashlib
import json
import os
import shutil
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from recalld_core.home import Home

_SESSION_SECONDS = 30 * 24 * 3600


class RuleCopy(TypedDict):
    profile: str
    # What led to the profile: `folder`, `session`, or `name` for a call that named it.
    chosen_by: str
    session: str
    # The profile's own guards, and the slugs of its own rules, which shadow global ones.
    own: list[dict[str, Any]]
    slugs: list[str]
    shared: list[dict[str, Any]]
    # What the guards' `prompt` tests found in a new prompt. It holds nothing of the prompt's text.
    prompt_results: NotRequired[dict[str, bool]]


class RuleShelf:
    """One folder's view of the copies. Each server that the user logs in to has its own."""

    def __init__(self, home: Home, folder: str, chosen_profile: str, login: bytes = b"") -> None:
        self._root = home.hooks / "rules" / _digest(login)
        self._folder = folder
        self._chosen_profile = chosen_profile
        self._shared = self._root / "global.json"

    def keep(self, copy: RuleCopy) -> None:
        _write(self._path("profile", copy["profile"]), {"own": copy["own"], "slugs": copy["slugs"]})
        # This profile cannot see the global rules that it shadows, and the others still need them.
        shadowed = [rule for rule in _read(self._shared).get("rules", ()) if rule["slug"] in copy["slugs"]]
        _write(self._shared, {"rules": copy["shared"] + shadowed})
        if copy["chosen_by"] == "folder":
            _write(self._route(self._folder), {"profile": copy["profile"]})
        if copy["chosen_by"] != "name":
            self._update_session(copy["session"], profile=copy["profile"] if copy["chosen_by"] == "session" else "")
        if "prompt_results" in copy:
            self._update_session(copy["session"], prompt_results=copy["prompt_results"])

    def guards(self, session: str, place: Mapping[str, str]) -> list[dict[str, Any]]:
        leads = [self._path("session", session), *map(self._route, [self._folder, *_wider_folders(place)])]
        profile = next((lead["profile"] for lead in map(_read, leads) if "profile" in lead), "")
        kept = _read(self._path("profile", profile))
        shared = [rule for rule in _read(self._shared).get("rules", ()) if rule["slug"] not in kept.get("slugs", ())]
        return [*kept.get("own", ()), *shared]

    def prompt_results(self, session: str) -> dict[str, bool]:
        return dict(_read(self._path("session", session)).get("prompt_results", {}))

    def test_prompt(self, session: str, place: Mapping[str, str], prompt: str) -> None:
        """For a prompt that the server's rules did not see, or the last turn's results would count for this one."""
        if rules := self.guards(session, place):
            from recalld_core.matching import Matcher

            results = Matcher([rule["conditions"] for rule in rules]).prompt_results(prompt)
            self._update_session(session, prompt_results=results)

    def forget_old_sessions(self) -> None:
        for path in self._root.glob("session-*"):
            with suppress(OSError):
                if path.stat().st_mtime < time.time() - _SESSION_SECONDS:
                    path.unlink()

    def _update_session(self, session: str, **changes: Any) -> None:
        path = self._path("session", session)
        _write(path, {key: value for key, value in (_read(path) | changes).items() if value})

    def _route(self, folder: str) -> Path:
        """The file that names a folder's profile. RECALLD_PROFILE leads to the same one from every folder."""
        return self._path("chosen", self._chosen_profile) if self._chosen_profile else self._path("folder", folder)

    def _path(self, kind: str, key: str) -> Path:
        return self._root / f"{kind}-{_digest(os.fsencode(key))}.json"


class OutageMarks:
    """The sessions whose user has been told of the present outage."""

    def __init__(self, home: Home) -> None:
        self._folder = home.hooks / "told"

    def claim(self, session: str) -> bool:
        """True the first time alone, also among hooks that run at once."""
        _make_private(self._folder)
        try:
            (self._folder / _digest(session.encode())).touch(exist_ok=False)
        except FileExistsError:
            return False
        return True

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)


def _wider_folders(place: Mapping[str, str]) -> list[str]:
    """Those that stand in for a folder with no copy yet: up to its checkout, then the same in the main checkout."""
    if "checkout" not in place:
        return []
    inside = Path(place["folder"]).relative_to(place["checkout"])
    return [str(place[root] / part) for root in ("checkout", "repository") for part in (inside, *inside.parents)]


def replace_privately(path: Path, data: bytes) -> None:
    """Replace a file whole. It is not synced: all of this is written again at the next hook."""
    _make_private(path.parent)
    draft = path.with_name(f".{path.name}.{os.getpid()}.{threading.get_ident()}")
    with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(data)
    draft.replace(path)


def _make_private(folder: Path) -> None:
    if not folder.is_dir():
        _make_private(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


def _read(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, TypeError, ValueError):
        return {}


def _write(path: Path, value: dict[str, Any]) -> None:
    data = json.dumps(value).encode()
    if (path.read_bytes() if path.exists() else b"{}") != data:
        replace_privately(path, data)
