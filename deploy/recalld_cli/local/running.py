"""Hand processes to a supervisor, wait for them, and stop them. The caller holds the home's lock."""

import json
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress

from recalld_cli.local import health, logs
from recalld_cli.local.files import make_private_folder
from recalld_cli.local.launch import Launch
from recalld_cli.local.plan import Plan
from recalld_cli.local.postgres import Cluster
from recalld_cli.local.processes import POSTGRES, SUPERVISOR, Roster
from recalld_cli.terminal import CommandError
from recalld_core.home import Home

# Names a process that is not ready yet, if there is one.
Awaited = Callable[[], str | None]

# Long enough for a migration, or for Postgres to replay its log on a slow disk.
_START_SECONDS = 300
_TRIES = 3
# After a kill, Postgres refuses to start until its old helpers have noticed and left.
_POSTGRES_TRIES = 7


def run(home: Home, plan: Plan, awaited: Awaited) -> None:
    """Start a supervisor and wait for its processes. If they fail, leave nothing running."""
    for folder in (home.run, home.logs):
        make_private_folder(folder)
    Cluster(home).sockets.mkdir(mode=0o700, exist_ok=True)
    with logs.open_log(home, SUPERVISOR) as log:
        supervisor = subprocess.Popen(
            [sys.executable, "-m", "recalld_cli.local.supervisor", str(home.root)],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            cwd="/",
            umask=0o077,
            start_new_session=True,
        )
    Roster(home).enrol(SUPERVISOR, supervisor.pid)
    assert supervisor.stdin
    with suppress(BrokenPipeError), supervisor.stdin:
        supervisor.stdin.write(json.dumps(plan).encode())
    try:
        wait_until_ready(home, awaited, _START_SECONDS)
    except CommandError:
        stop(home)
        raise


def wait_until_ready(home: Home, awaited: Awaited, seconds: float) -> None:
    roster = Roster(home)
    deadline = time.monotonic() + seconds
    tries: dict[str, set[int]] = defaultdict(set)
    while waiting := awaited():
        if SUPERVISOR not in roster.running():
            raise CommandError(f"The supervisor ended. {logs.last_words(home, SUPERVISOR)}")
        for name, pid in roster.last_pids().items():
            tries[name].add(pid)
            if len(tries[name]) > (_POSTGRES_TRIES if name == POSTGRES else _TRIES):
                raise CommandError(f"The {name} process does not start. {logs.last_words(home, name)}")
        if time.monotonic() > deadline:
            raise CommandError(
                f"The {waiting} process is not ready after {seconds} s. {logs.last_words(home, waiting)}"
            )
        time.sleep(0.05)


def first_unwell(home: Home, launch: Launch) -> str | None:
    return next((name for name, state in health.check(home, launch) if state != health.OK), None)


def stop(home: Home) -> bool:
    """Stop every process, and say whether there was one."""
    was_running = Roster(home).stop_all()
    for leftover in (*home.state.glob("*.pid"), *home.run.glob("*.sock")):
        leftover.unlink()
    for folder in (Cluster(home).sockets, home.run):
        with suppress(OSError):
            folder.rmdir()
    return was_running
