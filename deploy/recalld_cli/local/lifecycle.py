"""`recalld up` and `down`. One lock to a home makes them safe to race."""

import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from recalld_cli.local import downloads, health, logs
from recalld_cli.local.files import locked, make_private_folder
from recalld_cli.local.launch import Launch
from recalld_cli.local.plan import Plan, parts_plan, postgres_plan, valkey_plan
from recalld_cli.local.postgres import Cluster
from recalld_cli.local.processes import POSTGRES, SUPERVISOR, Roster
from recalld_cli.terminal import CommandError, tell
from recalld_core.home import Home

# These tell a client what to do, or are set by `up` itself, so they are no part of a launch.
_NOT_REMEMBERED = ("HOME", "SERVICE_KEY", "FIRST_KEY", "GATEWAY_SOCKET", "SERVICE_ADDRESS", "GRPC_LISTEN")
# Long enough for a migration, or for Postgres to replay its log on a slow disk.
_START_SECONDS = 300
_RECOVERY_SECONDS = 30


def up(home: Home, *, split: bool = False, resume: bool = False) -> Launch:
    """Have the server running and ready. `resume` keeps the mode and settings of the last start."""
    home.root.mkdir(mode=0o700, parents=True, exist_ok=True)
    make_private_folder(home.state)
    with locked(home.state / "lock") as lock:
        last = Launch.last(home)
        if last and SUPERVISOR in Roster(home).running() and (resume or _fits(last, split)):
            if not last.is_older_than(version("recalld")):
                with suppress(CommandError):
                    _wait(home, lambda: _unwell(home, last), _RECOVERY_SECONDS)
                    return last
            resume = True
        if last and resume:
            os.environ.update(last.variables | _chosen_variables())
            split = split or last.split
        return _start(home, last, split, lock)


def upgrade_if_older(home: Home) -> None:
    """Replace a running server of an earlier release."""
    last = Launch.last(home)
    if last and last.is_older_than(version("recalld")) and Roster(home).running():
        up(home, resume=True)


def down(home: Home) -> bool:
    """Stop the server, and say whether any of it was running."""
    if not home.state.exists():
        return False
    with locked(home.state / "lock"):
        return _stop(home)


def _fits(running: Launch, split: bool) -> bool:
    """Whether the running server is all that this `up` asks for."""
    present = running.variables | {"RECALLD_PORT": str(running.port), "RECALLD_GRPC_PORT": str(running.grpc_port)}
    changed = {name for name, value in _chosen_variables().items() if value != present.get(name)}
    any_port = {name for name in ("RECALLD_PORT", "RECALLD_GRPC_PORT") if os.environ.get(name) == "0"}
    return changed <= any_port and (running.split or not split)


def _chosen_variables() -> dict[str, str]:
    from recalld_core.settings import Settings

    names = [f"RECALLD_{name.upper()}" for name in Settings.model_fields if name.upper() not in _NOT_REMEMBERED]
    chosen = {name: os.environ[name] for name in names if os.environ.get(name)}
    # The server does not run in this folder.
    for name in chosen.keys() & {"RECALLD_MODEL", "RECALLD_CACHE"}:
        folder = Path(chosen[name]).expanduser()
        if name == "RECALLD_CACHE" or folder.is_dir():
            chosen[name] = str(folder.absolute())
    return chosen


def _start(home: Home, last: Launch | None, split: bool, lock: int) -> Launch:
    from recalld_cli.configuration import read_settings
    from recalld_cli.local.ports import choose_ports
    from recalld_core.contract import SERVICES

    variables = _chosen_variables()
    os.environ.update(variables)
    settings = read_settings()
    # Whatever has to be fetched comes first, while a running server still serves.
    cluster = Cluster(home)
    postgres = None if settings.postgres_url else downloads.programs_of("postgresql", cluster.major(), settings.cache)
    valkey = (
        None if settings.redis_url else downloads.programs_of("valkey-server", downloads.VALKEY_MAJOR, settings.cache)
    )
    downloads.fetch_model(settings.model, settings.cache)

    _stop(home)
    port, grpc_port = choose_ports(settings, last)
    launch = Launch(
        version=version("recalld"),
        split=split,
        parts=[*SERVICES, "gateway"],
        host=settings.host,
        port=port,
        grpc_port=grpc_port,
        variables=variables,
    )
    for folder in (home.run, home.logs, home.postgres):
        make_private_folder(folder)
    plan = valkey_plan(home, valkey) if valkey else {}
    if postgres:
        cluster.sockets.mkdir(mode=0o700, exist_ok=True)
        plan |= postgres_plan(home, postgres, settings.pool_size)
        if not cluster.exists():
            cluster.create(postgres, lock)
        elif last and last.is_older_than(launch.version):
            _back_up(home, postgres, {POSTGRES: plan[POSTGRES]}, last.version)

    launch.save(home)
    try:
        _run(home, plan | parts_plan(home, launch, settings.cache), lambda: _unwell(home, launch))
    except CommandError:
        # A client's next start must not resume settings that failed.
        if last:
            last.save(home)
        else:
            Launch.forget(home)
        raise
    return launch


def _back_up(home: Home, programs: Path, plan: Plan, old_version: str) -> None:
    """Dump the database while no service writes to it, before the new release migrates it."""
    cluster = Cluster(home)
    make_private_folder(home.backups)
    target = home.backups / f"recalld-{old_version}-{time.strftime('%Y%m%d-%H%M%S')}.dump"
    tell(f"Upgrading from recalld {old_version}. Backing up to {target}")
    cluster.clear_stale_locks()
    _run(home, plan, lambda: [] if cluster.is_ready() else [POSTGRES])
    try:
        cluster.dump(programs, target)
    finally:
        Roster(home).stop_all()


def _run(home: Home, plan: Plan, unwell: Callable[[], list[str]]) -> None:
    """Hand the plan to a new supervisor and wait. If it fails, leave nothing running."""
    roster = Roster(home)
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
    roster.enrol(SUPERVISOR, supervisor.pid)
    assert supervisor.stdin
    with supervisor.stdin:
        supervisor.stdin.write(json.dumps(plan).encode())
    try:
        _wait(home, unwell, _START_SECONDS)
    except CommandError:
        _stop(home)
        raise


def _wait(home: Home, unwell: Callable[[], list[str]], seconds: float) -> None:
    roster = Roster(home)
    deadline = time.monotonic() + seconds
    tries: dict[str, set[int]] = defaultdict(set)
    while waiting := unwell():
        if SUPERVISOR in waiting:
            raise CommandError(f"The supervisor ended. {logs.last_words(home, SUPERVISOR)}")
        for name, pid in roster.last_pids().items():
            tries[name].add(pid)
            # After a kill, Postgres refuses to start until its old helpers have noticed and left.
            if len(tries[name]) > (7 if name == POSTGRES else 3):
                raise CommandError(f"The {name} process does not start. {logs.last_words(home, name)}")
        if time.monotonic() > deadline:
            raise CommandError(f"Not ready after {seconds} s: {', '.join(waiting)}. See the logs in {home.logs}.")
        time.sleep(0.05)


def _unwell(home: Home, launch: Launch) -> list[str]:
    return [part for part, state in health.check(home, launch).items() if state != health.OK]


def _stop(home: Home) -> bool:
    was_running = Roster(home).stop_all()
    for leftover in (*home.state.glob("*.pid"), *home.run.glob("*.sock")):
        leftover.unlink()
    for folder in (Cluster(home).sockets, home.run):
        with suppress(OSError):
            folder.rmdir()
    return was_running
