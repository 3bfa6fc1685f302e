"""The files with which the plugin's shell script reaches the local server by curl, without starting Python.

They exist only while the server answers, so the first hook after an outage comes here and ends it.
"""

import json
from contextlib import suppress

from recalld_core.home import Home, read_key
from recalld_gateway.sessions.rule_copy import replace_privately


def open_to_local_server(home: Home) -> None:
    if home.login.exists():
        return
    # The script checks through this link that the socket is still this user's.
    link = home.hooks / "gateway.sock"
    link.unlink(missing_ok=True)
    link.symlink_to(home.gateway_socket)
    # In a file, since any user can read a command line.
    options = [
        ("unix-socket", str(home.gateway_socket)),
        ("url", "http://localhost/api/hook/local"),
        ("header", f"Authorization: Bearer {read_key(home.key)}"),
        ("header", "Expect:"),
        ("noproxy", "*"),
        ("data-binary", "@-"),
    ]
    lines = ["silent", "fail", *(f"{name} = {json.dumps(value)}" for name, value in options), ""]
    replace_privately(home.hooks / "curl.conf", "\n".join(lines).encode())


def close(home: Home) -> None:
    with suppress(OSError):
        (home.hooks / "curl.conf").unlink()
