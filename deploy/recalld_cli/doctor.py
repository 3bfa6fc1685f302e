"""`recalld doctor`: look for what is wrong, from the settings up to a real call."""

import json
import os
import shutil
from collections.abc import Iterator
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, NamedTuple

from recalld import VERSION
from recalld_cli.client import Client, key_fault
from recalld_cli.local import health, keys, logs
from recalld_cli.local.launch import Launch
from recalld_cli.local.processes import SUPERVISOR, Roster
from recalld_cli.terminal import CommandError, worded
from recalld_core.home import Home

if TYPE_CHECKING:
    from recalld_core.settings import Settings

# Postgres stops when it cannot write its log, which grows to this size.
_MIN_FREE_MEGABYTES = 256


class Finding(NamedTuple):
    text: str
    is_fault: bool = True


def examine(home: Home) -> Iterator[Finding]:
    from recalld_cli.configuration import read_settings

    try:
        settings = read_settings()
    except CommandError as error:
        yield Finding(str(error))
        return
    yield from _misspelt_variables(settings)
    yield from _files(home)
    if home.login.exists():
        yield _real_call(home, "The server that you logged in to")
    elif (launch := Launch.last(home)) and Roster(home).running():
        yield from _running_server(home, launch)
    else:
        yield from _stopped_server(settings, launch)


def refusal_of(home: Home, tool: str, arguments: dict[str, Any]) -> str | None:
    """Why a call fails, or None if it succeeds."""
    try:
        text, is_error = Client(home, folder=False).call_tool(tool, arguments)
        reply = json.loads(text)
        return str(reply["error"]["message"]) if is_error else None
    except (CommandError, OSError) as error:
        return worded(error)
    except (ValueError, LookupError, TypeError):
        return "What answers there is not recalld. Check the URL."


def _misspelt_variables(settings: "Settings") -> Iterator[Finding]:
    known = [*(name.upper() for name in type(settings).model_fields), "PROFILE"]
    for variable in sorted(os.environ):
        name = variable.removeprefix("RECALLD_")
        if name != variable and name not in known and (near := get_close_matches(name, known, n=1, cutoff=0.8)):
            yield Finding(f"{variable} is not a setting. Did you mean RECALLD_{near[0]}?")


def _files(home: Home) -> Iterator[Finding]:
    nearest = next(folder for folder in (home.root, *home.root.parents) if os.path.lexists(folder))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        yield Finding(f"{nearest} is not a folder that you can write to. Set RECALLD_HOME to one that is.")
        return
    free = shutil.disk_usage(nearest).free // 1_000_000
    if free < _MIN_FREE_MEGABYTES:
        yield Finding(f"The disk of {home.root} has {free} MB free. Free at least {_MIN_FREE_MEGABYTES} MB.")
    else:
        yield Finding(f"The home is {home.root}, with {free / 1000:.1f} GB free.", is_fault=False)
    for secret in (home.key, home.service_key, home.login):
        if secret.exists() and secret.stat().st_mode & 0o077:
            yield Finding(f"Other users may read {secret}. Run `chmod 600` on it.")


def _stopped_server(settings: "Settings", last: Launch | None) -> Iterator[Finding]:
    from recalld_cli.local.ports import choose_ports

    try:
        choose_ports(settings, last)
    except CommandError as error:
        yield Finding(str(error))
    yield Finding("The local server is not running. Run `recalld up`.")


def _running_server(home: Home, launch: Launch) -> Iterator[Finding]:
    if launch.is_older_than(VERSION):
        yield Finding(f"The server still runs recalld {launch.version}. Run `recalld up` to upgrade it.")
    unwell = {name: state for name, state in health.check(home, launch) if state != health.OK}
    for process, state in unwell.items():
        yield Finding(f"The {process} process is {state}. Run `recalld up`. {logs.last_words(home, process)}")
    if not unwell:
        yield Finding(f"Every part is running, at {launch.url}.", is_fault=False)
    if unwell.keys() <= {SUPERVISOR}:
        yield from _outside_redis(launch)
        if refused := [path for path in keys.key_files(home).values() if keys.is_refused(home, launch, path)]:
            yield from (Finding(key_fault(path)) for path in refused)
            return
        yield _real_call(home, "The local server")
    if not unwell:
        yield _index(home, launch)


def _index(home: Home, launch: Launch) -> Finding:
    from recalld.v1.index_pb2 import GetGenerationRequest
    from recalld_cli.operating import Operator

    try:
        model = Operator.of(home, launch).call(lambda peers: peers.index.GetGeneration, GetGenerationRequest()).model
    except (CommandError, OSError):
        outside = "RECALLD_QDRANT_URL" in launch.variables
        cure = "Start Qdrant, or correct RECALLD_QDRANT_URL." if outside else "Run `recalld down`, then `recalld up`."
        return Finding(f"The search index does not answer. {cure}")
    return Finding(f"The search index answers, with the model {model}.", is_fault=False)


def _outside_redis(launch: Launch) -> Iterator[Finding]:
    """Tools work without Redis, so no call would show that it is missing."""
    if url := launch.variables.get("RECALLD_REDIS_URL"):
        import redis

        try:
            redis.Redis.from_url(url, socket_timeout=2, socket_connect_timeout=2).ping()
        except (redis.RedisError, ValueError) as error:
            yield Finding(f"Redis does not answer: {error} Start it, or correct RECALLD_REDIS_URL.")


def _real_call(home: Home, server: str) -> Finding:
    if refusal := refusal_of(home, "list_profiles", {}):
        return Finding(f"{server} fails a call. {refusal}")
    return Finding(f"{server} accepts your key and reads its database.", is_fault=False)
