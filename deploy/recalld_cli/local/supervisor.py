"""The background process that starts the server's processes, and starts again any that dies.

It reads what to run from stdin, as `{name: {"command", "environment"}}`. Standard library only, to stay small.
"""

import json
import os
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

from recalld_cli.local import logs
from recalld_cli.local.postgres import Cluster
from recalld_cli.local.processes import ENGINES, POSTGRES, Roster, kill_group
from recalld_core.home import Home

_FIRST_DELAY = 0.1
_LONGEST_DELAY = 5.0
# A process that lived this many seconds was not failing to start, so its back-off begins anew.
_STEADY_SECONDS = 10


class Child:
    def __init__(self, home: Home, name: str, command: list[str], environment: dict[str, str]) -> None:
        self.name = name
        self.process: subprocess.Popen[bytes] | None = None
        self.start_at = 0.0
        self._home = home
        self._command = command
        self._environment = environment
        self._delay = _FIRST_DELAY

    def start(self) -> None:
        self.start_at = time.monotonic()
        try:
            with logs.open_log(self._home, self.name) as log:
                self.process = subprocess.Popen(
                    self._command,
                    env=self._environment,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                    # It enrols itself, so that no orphan goes unrecorded if the supervisor is killed now.
                    preexec_fn=lambda: Roster(self._home).enrol(self.name, os.getpid()),
                )
        except (OSError, subprocess.SubprocessError) as error:
            self._back_off(f"could not be started ({error})")

    def notice_exit(self) -> None:
        if self.process and self.process.poll() is not None:
            kill_group(self.process.pid)
            self._back_off(f"ended with status {self.process.returncode}")
            self.process = None

    def _back_off(self, event: str) -> None:
        now = time.monotonic()
        if now - self.start_at > _STEADY_SECONDS:
            self._delay = _FIRST_DELAY
        logs.note(f"{self.name} {event}; starting it again in {self._delay:g} s")
        self.start_at = now + self._delay
        self._delay = min(self._delay * 2, _LONGEST_DELAY)


def supervise(home: Home, children: list[Child]) -> None:
    signals = _signal_pipe()
    cluster = Cluster(home)
    has_postgres = any(child.name == POSTGRES for child in children)
    state = os.open(home.state, os.O_RDONLY)
    while _is_still(state, home.state):
        for child in children:
            child.notice_exit()
            if child.process or child.start_at > time.monotonic():
                continue
            if child.name == POSTGRES:
                cluster.clear_stale_locks()
            if child.name in ENGINES or not has_postgres or cluster.is_ready():
                child.start()
        logs.trim(home)
        pause = 1 if all(child.process for child in children) else 0.02
        if select.select([signals], [], [], pause)[0] and set(os.read(signals, 256)) - {signal.SIGCHLD}:
            Roster(home).stop_children()
            return
    # The home was deleted, so nothing could stop these later, and they have nothing left to save.
    for child in children:
        if child.process:
            kill_group(child.process.pid)


def _is_still(descriptor: int, folder: Path) -> bool:
    return folder.exists() and os.path.samestat(os.fstat(descriptor), folder.stat())


def _signal_pipe() -> int:
    """A descriptor from which the numbers of incoming signals can be read."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: None)
    return reader


def main() -> None:
    home = Home(Path(sys.argv[1]))
    # There is no plan if `up` was killed before it had enrolled this process.
    if plan := sys.stdin.read():
        supervise(home, [Child(home, name, **program) for name, program in json.loads(plan).items()])


if __name__ == "__main__":
    main()
