"""The RECALLD_* variables that a start is given, and how they differ from those of the running server."""

import os
from pathlib import Path

from recalld_cli.local.launch import Launch

# `up` sets these itself.
_SET_BY_UP = ("home", "service_key", "first_key", "gateway_socket", "service_address", "grpc_listen")
_PATHS = {f"RECALLD_{name}" for name in ("MODEL", "CACHE", "TLS_CERT", "TLS_KEY", "TLS_CA")}


def chosen_variables() -> dict[str, str]:
    """The server's settings that this environment sets."""
    return _only_settings(_candidates())


def asks_for_change(running: Launch) -> bool:
    """Whether this environment sets something that the server runs without. An unset variable asks for nothing."""
    ports = {"RECALLD_PORT": str(running.port), "RECALLD_GRPC_PORT": str(running.grpc_port)}
    present = running.variables | ports
    changed = {
        name: value
        for name, value in _candidates().items()
        if value != present.get(name) and not (name in ports and value == "0")
    }
    return bool(changed and _only_settings(changed))


def _candidates() -> dict[str, str]:
    found = {
        name: value
        for name, value in os.environ.items()
        if value and name.startswith("RECALLD_") and _field(name) not in _SET_BY_UP
    }
    # The server does not run in this folder.
    for name in found.keys() & _PATHS:
        folder = Path(found[name]).expanduser()
        if name != "RECALLD_MODEL" or folder.is_dir():
            found[name] = str(folder.absolute())
    return found


def _only_settings(variables: dict[str, str]) -> dict[str, str]:
    from recalld_core.settings import Settings

    return {name: value for name, value in variables.items() if _field(name) in Settings.model_fields}


def _field(variable: str) -> str:
    return variable.removeprefix("RECALLD_").lower()
