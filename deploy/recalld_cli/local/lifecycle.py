"""`recalld up` and `down`. One lock to a home makes them safe to race."""

import os
from contextlib import suppress

from recalld import VERSION
from recalld_cli.local import keys
from recalld_cli.local.files import locked, make_private_folder, write_private
from recalld_cli.local.launch import Launch
from recalld_cli.local.postgres import Cluster
from recalld_cli.local.processes import SUPERVISOR, Roster
from recalld_cli.local.running import first_unwell, stop, wait_until_ready
from recalld_cli.local.variables import asks_for_change, chosen_variables
from recalld_cli.terminal import CommandError, failing_as, tell
from recalld_core.home import Home, read_key

# How long the supervisor is given to mend a server, before it is started anew.
_RECOVERY_SECONDS = 30


def up(home: Home, *, split: bool = False, resume: bool = False) -> Launch:
    """Have the server running and ready. `resume` keeps the mode and settings of the last start."""
    _make_home(home)
    _restore_modes(home)
    with locked(home.state / "lock") as lock:
        last = Launch.last(home)
        supervised = SUPERVISOR in Roster(home).running()
        if last and supervised and _will_do(home, last, split, resume) and not _drop_refused_keys(home, last):
            return last
        if last and (resume or supervised):
            os.environ.update(last.variables | chosen_variables())
            split = split or last.split
        elif last and (dropped := last.variables.keys() - chosen_variables().keys()):
            tell(f"Starting without {', '.join(sorted(dropped))}, which the last start had.")
        return _start_with_working_key(home, last, split, lock)


def down(home: Home) -> bool:
    """Stop the server, and say whether any of it was running."""
    if not home.state.exists():
        return False
    with locked(home.state / "lock"):
        return stop(home)


def _make_home(home: Home) -> None:
    try:
        home.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        make_private_folder(home.state)
    except OSError as error:
        cure = "Set RECALLD_HOME to a folder that you can write to."
        raise CommandError(f"{home.root} cannot hold recalld's data: {error.strerror}. {cure}") from None


def _restore_modes(home: Home) -> None:
    """A copy of a home may have lost them. That exposes its secrets, and Postgres refuses to start."""
    folders = (home.postgres, Cluster(home).data, home.index, home.hooks, home.logs, home.backups, home.run)
    modes = dict.fromkeys(folders, 0o700) | dict.fromkeys((home.key, home.service_key, home.login), 0o600)
    for path, mode in modes.items():
        with failing_as(f"{path} cannot be made private"), suppress(FileNotFoundError):
            # What a link leads to is the user's own, and may be shared.
            if not path.is_symlink() and path.stat().st_mode & 0o777 != mode:
                path.chmod(mode)


def _start_with_working_key(home: Home, last: Launch | None, split: bool, lock: int) -> Launch:
    """Only a running server can tell that a key was revoked, so that takes a second start."""
    from recalld_cli.local.starting import start

    earlier = read_key(home.key)
    launch = start(home, last, split, lock)
    if not keys.is_refused(home, launch, home.key):
        return launch
    if os.environ.pop(keys.FIRST_KEY, ""):
        tell(f"{keys.FIRST_KEY} is a revoked key, and is not used. Unset it, or set a new one.")
        write_private(home.key, earlier)
    return start(home, launch, split, lock) if _drop_refused_keys(home, launch) else launch


def _drop_refused_keys(home: Home, running: Launch) -> bool:
    """Whether there were any. The next start makes new ones."""
    refused = [path for path in keys.key_files(home).values() if keys.is_refused(home, running, path)]
    for path in refused:
        tell(f"Replacing the key in {path}, which the server refuses.")
        path.unlink(missing_ok=True)
    return bool(refused)


def _will_do(home: Home, running: Launch, split: bool, resume: bool) -> bool:
    """Whether the running server is what this `up` asks for, and is ready or soon becomes so."""
    if running.is_older_than(VERSION) or (split and not running.split):
        return False
    if not keys.are_settled(home, as_chosen=not resume) or (not resume and asks_for_change(running)):
        return False
    with suppress(CommandError):
        wait_until_ready(home, lambda: first_unwell(home, running), _RECOVERY_SECONDS)
        return True
    return False
