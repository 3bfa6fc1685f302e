"""The two keys that a home keeps in files: this machine's own, and the service key."""

import os
import secrets
import string
from pathlib import Path

from recalld_cli.local.files import write_private
from recalld_cli.local.health import CHANNEL_OPTIONS, TIMEOUT
from recalld_cli.local.launch import Launch
from recalld_core.home import Home, read_key

FIRST_KEY = "RECALLD_FIRST_KEY"


def key_files(home: Home) -> dict[str, Path]:
    """By the variable that chooses each."""
    return {FIRST_KEY: home.key, "RECALLD_SERVICE_KEY": home.service_key}


def settle_keys(home: Home) -> dict[str, str]:
    """The variables for a start, with the same keys put in the files for clients."""
    keys = {}
    for variable, path in key_files(home).items():
        # A key that an editor saved with a byte order mark is kept, and written plainly.
        keys[variable] = os.environ.get(variable) or read_key(path, "utf-8-sig") or _new_key()
        if keys[variable] != read_key(path):
            write_private(path, keys[variable])
    return keys


def are_settled(home: Home, *, as_chosen: bool) -> bool:
    """Whether each file holds a key and, if `as_chosen`, the one that this environment sets."""
    kept = {variable: read_key(path) for variable, path in key_files(home).items()}
    differs = as_chosen and any((os.environ.get(variable) or key) != key for variable, key in kept.items())
    return all(kept.values()) and not differs


def is_refused(home: Home, launch: Launch, path: Path) -> bool:
    """Whether the running server says that it does not know the key in a file. A server in trouble does not say so."""
    import grpc

    with grpc.insecure_channel(launch.own_grpc(home), CHANNEL_OPTIONS) as channel:
        # Any call will do, since the key is checked first. One with no fields spares importing the protos.
        list_keys: grpc.UnaryUnaryMultiCallable[bytes, bytes] = channel.unary_unary(
            "/recalld.v1.ProfilesService/ListKeys"
        )
        try:
            list_keys(b"", metadata=(("authorization", f"Bearer {read_key(path)}"),), timeout=TIMEOUT)
        except grpc.RpcError as error:
            return error.code() == grpc.StatusCode.UNAUTHENTICATED
    return False


def _new_key() -> str:
    return "recalld_" + "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(43))
