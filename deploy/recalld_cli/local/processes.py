"""The record of the processes that `up` started. Standard library only.

A pid alone may have passed to a stranger, so each is kept with the moment at which its process began.
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from recalld_core.home import Home

SUPERVISOR = "supervisor"
POSTGRES = "postgres"
VALKEY = "valkey"
ENGINES = (POSTGRES, VALKEY)

_GRACE_SECONDS = 15


def _birth(pid: int) -> str | None:
    """When a process began, or None if it has ended, even if nobody has reaped it."""
    if sys.platform == "linux":
        try:
            state, *fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].decode().split()
        except (FileNotFoundError, ProcessLookupError):
            return None
        threads, ticks = fields[16], fields[18]
        # The first thread shows as a zombie while the others still hold the process's ports and locks.
        ended = state in "ZX" and int(threads) <= 1
        return None if ended else f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()}/{ticks}"
    command = ["/bin/ps", "-o", "state=,lstart=", "-p", str(pid)]
    state, _, began = subprocess.run(command, capture_output=True, text=True, env={"TZ": "UTC"}).stdout.partition(" ")
    return None if state[:1] in ("", "Z") else began.strip()


class Roster:
    def __init__(self, home: Home) -> None:
        self._folder = home.state

    def enrol(self, name: str, pid: int) -> None:
        draft = self._folder / f"{name}.new"
        draft.write_text(f"{pid} {self._identity(pid)}")
        draft.replace(self._folder / f"{name}.pid")

    def last_pids(self) -> dict[str, int]:
        """The latest process of each name, running or not."""
        return {name: pid for name, (pid, _) in self._entries().items()}

    def running(self) -> dict[str, int]:
        return {name: pid for name, (pid, identity) in self._entries().items() if identity == self._identity(pid)}

    def stop_all(self) -> bool:
        """Stop every process, and say whether there was one. Services go before the engines that they write to."""
        found = self.running()
        self._stop({SUPERVISOR})
        self.stop_children()
        return bool(found)

    def stop_children(self) -> None:
        self._stop(self.running().keys() - {SUPERVISOR, *ENGINES})
        self._stop(set(ENGINES))

    def _stop(self, names: set[str]) -> None:
        targets = {name: pid for name, pid in self.running().items() if name in names}
        for name, pid in targets.items():
            with suppress(ProcessLookupError):
                # On SIGTERM, Postgres would wait for its clients to leave.
                os.kill(pid, signal.SIGINT if name == POSTGRES else signal.SIGTERM)
                os.kill(pid, signal.SIGCONT)
        deadline = time.monotonic() + _GRACE_SECONDS
        while targets:
            time.sleep(0.01)
            running = self.running()
            for name, pid in list(targets.items()):
                if running.get(name) != pid:
                    del targets[name]
                    kill_group(pid)
                elif time.monotonic() > deadline:
                    kill_group(pid)

    def _identity(self, pid: int) -> str:
        # With the folder's inode, a copy of a home does not claim the original's processes.
        birth = _birth(pid)
        return f"{self._folder.stat().st_ino}/{birth}" if birth else ""

    def _entries(self) -> dict[str, tuple[int, str]]:
        entries = {}
        for path in sorted(self._folder.glob("*.pid")):
            # `down` may have just removed the file, or a power cut left it empty.
            with suppress(FileNotFoundError, ValueError):
                pid, _, identity = path.read_text().partition(" ")
                entries[path.stem] = (int(pid), identity or "ended")
        return entries


def kill_group(leader: int) -> None:
    """End a process and its helpers. No new process gets the pid while one of its group lives."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)
