"""A home's own Postgres: its files, and the commands that create, run and back it up. Standard library only."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote

from recalld_cli.local.files import make_private_folder
from recalld_cli.terminal import CommandError
from recalld_core.home import Home

NEW_HOME_MAJOR = "18"

_USER = "recalld"
# It only names the socket.
_PORT = 5432
_SETTINGS = {
    "listen_addresses": "",
    "port": _PORT,
    "unix_socket_permissions": "0700",
    # The system caches the files as well.
    "shared_buffers": "16MB",
    # A connection keeps these for good once an import has filled them.
    "temp_buffers": "1MB",
    "max_wal_size": "256MB",
    "min_wal_size": "32MB",
    # Fewer processes, and nothing left in /dev/shm after a kill.
    "io_method": "sync",
    "max_logical_replication_workers": 0,
    "max_parallel_workers_per_gather": 0,
    "dynamic_shared_memory_type": "mmap",
    # An error's details would quote users' text.
    "log_error_verbosity": "terse",
    "log_checkpoints": "off",
    # On macOS, fsync() alone leaves a commit in the drive's cache.
    "wal_sync_method": "fsync_writethrough" if sys.platform == "darwin" else "fdatasync",
}


def engine_environment() -> dict[str, str]:
    """For Postgres and Valkey: free of the user's locale, Postgres variables and secrets."""
    kept = {name: value for name, value in os.environ.items() if name in ("PATH", "LD_LIBRARY_PATH")}
    # glibc would otherwise raise its thresholds after one large sort, and let that connection keep the memory.
    return kept | {"LC_ALL": "C", "TZ": "UTC", "MALLOC_TRIM_THRESHOLD_": "1048576", "MALLOC_MMAP_THRESHOLD_": "524288"}


class Cluster:
    def __init__(self, home: Home) -> None:
        # Each lies inside a private folder, since as root they belong to `nobody`, whom other programs share.
        self.data = home.postgres / "data"
        self.sockets = home.run / "pg"
        self.socket = self.sockets / f".s.PGSQL.{_PORT}"
        self.url = f"postgresql://{_USER}@/postgres?host={quote(str(self.sockets))}&port={_PORT}"
        self._lock = self.data / "postmaster.pid"

    def exists(self) -> bool:
        return self.data.exists()

    def major(self) -> str:
        """The version that wrote the data, which no other major version can read."""
        return (self.data / "PG_VERSION").read_text().strip() if self.exists() else NEW_HOME_MAJOR

    def create(self, programs: Path, lock: int) -> None:
        """Build it aside and move it into place. initdb holds `lock` too, in case it outlives this process."""
        draft = self.data.with_name("draft")
        make_private_folder(draft.parent)
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(mode=0o700)
        locale = ["--encoding=UTF8", "--locale=C", "--locale-provider=builtin", "--builtin-locale=C.UTF-8"]
        initdb = [str(programs / "initdb"), f"--pgdata={draft}", f"--username={_USER}", "--auth-local=trust"]
        _run("Creating the database", _not_as_root([*initdb, "--auth-host=reject", *locale], draft), lock)
        draft.rename(self.data)

    def command(self, programs: Path, connections: int) -> list[str]:
        settings = _SETTINGS | {"unix_socket_directories": f'"{self.sockets}"', "max_connections": connections}
        options = [f"--{name}={value}" for name, value in settings.items()]
        return _not_as_root([str(programs / "postgres"), "-D", str(self.data), *options], self.data, self.sockets)

    def clear_stale_locks(self) -> None:
        """Postgres takes a dead server's pid for a live one if it is a zombie's, or in use again.

        Its own check of shared memory still keeps a second server off the data.
        """
        for lock in (self._lock, Path(f"{self.socket}.lock")):
            lock.unlink(missing_ok=True)

    def is_ready(self) -> bool:
        try:
            return self._lock.read_bytes().split()[-1:] == [b"ready"]
        except FileNotFoundError:
            return False

    def dump(self, programs: Path, target: Path) -> None:
        draft = target.with_suffix(".partial")
        _run("The backup", [str(programs / "pg_dump"), "--format=custom", f"--file={draft}", self.url])
        draft.replace(target)


def _not_as_root(command: list[str], *folders: Path) -> list[str]:
    if os.geteuid() != 0:
        return command
    script = Path(__file__).with_name("unprivileged.py")
    return [sys.executable, "-I", "-S", str(script), *map(str, folders), "--", *command]


def _run(job: str, command: list[str], *descriptors: int) -> None:
    done = subprocess.run(
        command,
        env=engine_environment(),
        cwd="/",
        umask=0o077,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        pass_fds=descriptors,
    )
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip() or f"status {done.returncode}"
        raise CommandError(f"{job} failed: {cause}")
