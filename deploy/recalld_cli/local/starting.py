"""Start the local server from nothing, or in place of whatever is left of the last one."""

import os
import time
from dataclasses import replace
from pathlib import Path

from recalld import VERSION
from recalld_cli.configuration import read_settings
from recalld_cli.local.downloads import VALKEY_MAJOR, fetch_model, programs_of
from recalld_cli.local.files import make_private_folder
from recalld_cli.local.launch import Launch
from recalld_cli.local.plan import Plan, parts_plan, postgres_plan, valkey_plan
from recalld_cli.local.ports import check_new_ports, choose_ports
from recalld_cli.local.postgres import Cluster
from recalld_cli.local.processes import POSTGRES, Roster
from recalld_cli.local.running import first_unwell, run, stop
from recalld_cli.local.variables import chosen_variables
from recalld_cli.terminal import CommandError, tell
from recalld_core.contract import SERVICES
from recalld_core.home import Home


def start(home: Home, last: Launch | None, split: bool, lock: int) -> Launch:
    variables = chosen_variables()
    os.environ.update(variables)
    settings, cluster = read_settings(), Cluster(home)
    # What may be refused or take long comes first, while a running server still serves.
    check_new_ports(settings, last if Roster(home).running() else None)
    postgres = None if settings.postgres_url else programs_of("postgresql", cluster.major(), settings.cache)
    valkey = None if settings.redis_url else programs_of("valkey-server", VALKEY_MAJOR, settings.cache)
    fetch_model(settings.model, settings.cache)

    stop(home)
    port, grpc_port = choose_ports(settings, last)
    launch = Launch(
        version=VERSION,
        split=split,
        parts=[*SERVICES, "gateway"],
        host=settings.host,
        port=port,
        grpc_port=grpc_port,
        variables=variables,
    )
    plan = postgres_plan(home, postgres, settings.pool_size) if postgres else {}
    if postgres and not cluster.exists():
        cluster.create(postgres, lock)
    elif postgres and last and last.is_older_than(launch.version):
        _back_up(home, postgres, plan, last.version)
    plan |= valkey_plan(home, valkey) if valkey else {}
    _launch(home, launch, last, plan | parts_plan(home, launch, settings.cache))
    return launch


def _launch(home: Home, launch: Launch, last: Launch | None, plan: Plan) -> None:
    launch.save(home)
    try:
        run(home, plan, lambda: first_unwell(home, launch))
    except CommandError:
        # The next start must not resume settings that failed, nor back up again.
        if last:
            replace(last, version=launch.version).save(home)
        else:
            Launch.forget(home)
        raise


def _back_up(home: Home, programs: Path, postgres_alone: Plan, old_version: str) -> None:
    """Dump the database while no service writes to it, before the new release migrates it."""
    cluster = Cluster(home)
    make_private_folder(home.backups)
    target = home.backups / f"recalld-{old_version}-{time.strftime('%Y%m%d-%H%M%S')}.dump"
    tell(f"Upgrading from recalld {old_version}. Backing up to {target}")
    cluster.clear_stale_locks()
    run(home, postgres_alone, lambda: None if cluster.is_ready() else POSTGRES)
    try:
        cluster.dump(programs, target)
    finally:
        stop(home)
