"""Where one installation keeps its files. Hooks import this, so it needs the standard library alone."""

import os
import sys
import zlib
from pathlib import Path

# A unix socket's path may have 103 bytes on macOS, and the longest name that goes in the folder has 20.
_MAX_RUN_FOLDER_BYTES = 80


def _is_root() -> bool:
    return os.geteuid() == 0


def _user_folder(variable: str, linux: str, macos: str) -> Path:
    default = Path.home() / (macos if sys.platform == "darwin" else linux)
    return Path(os.environ.get(variable) or default) / "recalld"


def _chosen(variable: str) -> Path | None:
    value = os.environ.get(variable)
    return Path(value).expanduser().absolute() if value else None


def default_home() -> Path:
    """RECALLD_HOME. Root's default is outside its own folder, which Postgres's user cannot enter."""
    if _is_root():
        return _chosen("RECALLD_HOME") or Path("/var/lib/recalld")
    return _chosen("RECALLD_HOME") or _user_folder("XDG_DATA_HOME", ".local/share", "Library/Application Support")


def default_cache() -> Path:
    """RECALLD_CACHE: downloaded programs and models, shared by all homes."""
    if _is_root():
        return _chosen("RECALLD_CACHE") or Path("/var/cache/recalld")
    return _chosen("RECALLD_CACHE") or _user_folder("XDG_CACHE_HOME", ".cache", "Library/Caches")


class Home:
    """The paths inside RECALLD_HOME."""

    def __init__(self, root: Path | None = None) -> None:
        self.root = root or default_home()
        self.key = self.root / "key"
        self.service_key = self.root / "service-key"
        # Written by `recalld login`: {"url", "key"} of the remote server that clients use instead.
        self.login = self.root / "login.json"
        self.logs = self.root / "logs"
        self.index = self.root / "index"

        self.run = self.root / "run"
        if len(os.fsencode(self.run)) > _MAX_RUN_FOLDER_BYTES:
            self.run = Path(f"/tmp/recalld-{os.geteuid()}-{zlib.crc32(os.fsencode(self.root)):08x}")
        self.gateway_socket = self.run / "gateway.sock"
