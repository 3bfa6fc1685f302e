"""`recalld up` and `down`. One lock to a home makes them safe to race."""

import os
from contextlib import suppress

from recalld import VERSION
from recalld_cli.local.files import locked, make_private_folder
from recalld_cli.local.launch import Launch
from recalld_cli.local.processes import SUPERVISOR, Roster
from recalld_cli.local.running import first_unwell, stop, wait_until_ready
from recalld_cli.local.variables import asks_for_change, chosen_variables
from recalld_cli.terminal import CommandError, tell
from recalld_core.home import Home

# How long the supervisor is given to mend a server, before it is started anew.
_RECOVERY_SECONDS = 30


def up(home: Home, *, split: bool = False, resume: bool = False) -> Launch:
    """Have the server running and ready. `resume` keeps the mode and settings of the last start."""
    _make_home(home)
    with locked(home.state / "lock") as lock:
        last = Launch.last(home)
        supervised = SUPERVISOR in Roster(home).running()
        if last and supervised and _will_do(home, last, split, resume):
            return last
        if last and (resume or supervised):
            os.environ.update(last.variables | chosen_variables())
            split = split or last.split
        elif last and (dropped := last.variables.keys() - chosen_variables().keys()):
            tell(f"Starting without {', '.join(sorted(dropped))}, which the last start had.")

        from recalld_cli.local.starting import start

        return start(home, last, split, lock)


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


def _will_do(home: Home, running: Launch, split: bool, resume: bool) -> bool:
    """Whether the running server is what this `up` asks for, and is ready or soon becomes so."""
    if running.is_older_than(VERSION) or (split and not running.split):
        return False
    if not (home.key.exists() and home.service_key.exists()) or (not resume and asks_for_change(running)):
        return False
    with suppress(CommandError):
        wait_until_ready(home, lambda: first_unwell(home, running), _RECOVERY_SECONDS)
        return True
    return False
