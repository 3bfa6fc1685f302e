"""Where one installation keeps its files. Hooks import this, so it needs the standard library alone."""

import itertools
import os
import re
import sys
import zlib
from pathlib import Path

# A unix socket's path may have 103 bytes on macOS, and the longest name that goes in the folder has 20.
# It also goes into URLs and Postgres's settings, where other characters have meanings.
_FIT_FOR_SOCKETS = re.compile(r"[A-Za-z0-9_./ -]{1,80}")


def _is_root() -> bool:
    return os.geteuid() == 0


def _user_folder(variable: str, linux: str, macos: str) -> Path:
    default = Path.home() / (macos if sys.platform == "darwin" else linux)
    return Path(os.environ.get(variable) or default) / "recalld"


def _chosen(variable: str) -> Path | None:
    value = os.environ.get(variable)
    return Path(value).expanduser().absolute() if value else None


def default_home() -> Path:
    """RECALLD_HOME: one installation's data, sockets and keys."""
    if _is_root():
        return _chosen("RECALLD_HOME") or Path("/var/lib/recalld")
    return _chosen("RECALLD_HOME") or _user_folder("XDG_DATA_HOME", ".local/share", "Library/Application Support")


def default_cache() -> Path:
    """RECALLD_CACHE: downloaded programs and models, shared by all homes."""
    if _is_root():
        return _chosen("RECALLD_CACHE") or Path("/var/cache/recalld")
    return _chosen("RECALLD_CACHE") or _user_folder("XDG_CACHE_HOME", ".cache", "Library/Caches")


def _run_folder(root: Path) -> Path:
    real = Path(os.path.realpath(root))
    if _FIT_FOR_SOCKETS.fullmatch(str(real / "run")):
        return real / "run"
    names = (f"/tmp/recalld-{os.geteuid()}-{zlib.crc32(os.fsencode(real), n):08x}" for n in itertools.count())
    # Clients send their key to a socket in here, so a name that another user took is passed over.
    return next(Path(name) for name in names if not os.path.lexists(name) or os.lstat(name).st_uid == os.geteuid())


def is_key(text: str) -> bool:
    """Whether it would arrive unchanged in an HTTP or gRPC header."""
    return bool(text) and text.isascii() and text.isprintable() and text == text.strip()


def read_key(path: Path, encoding: str = "ascii") -> str:
    """The key in a file. Empty, which every server refuses, if the file is missing or damaged."""
    try:
        key = path.read_text(encoding).strip()
    except (FileNotFoundError, UnicodeError):
        return ""
    return key if is_key(key) else ""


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
        self.postgres = self.root / "postgres"
        # What hooks keep: the copy of the rules for outages, and the record of the assets that they wrote.
        self.hooks = self.root / "hooks"
        self.backups = self.root / "backups"
        # The supervisor's lock, and what it knows of its processes and of the last start.
        self.state = self.root / "state"
        self.run = _run_folder(self.root)
        self.gateway_socket = self.run / "gateway.sock"
        # Where this machine's own commands reach gRPC when its port takes only TLS.
        self.plain_grpc = f"unix:{self.run}/grpc.sock"
