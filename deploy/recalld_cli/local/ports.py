"""Settle the two TCP ports before anything starts, so that they hold when a process is restarted."""

import errno
import os
import socket
from contextlib import ExitStack, suppress

from recalld_cli.local.launch import Launch
from recalld_cli.terminal import CommandError
from recalld_core.settings import Settings


def choose_ports(settings: Settings, last: Launch | None) -> tuple[int, int]:
    """The HTTP and gRPC ports. Where any free one will do, it is the last one used if that is still free."""
    grpc_port = settings.grpc_port if settings.port or "grpc_port" in settings.model_fields_set else 0
    with ExitStack() as held:
        http = held.enter_context(_claim("RECALLD_PORT", settings.host, settings.port, last.port if last else 0))
        grpc = held.enter_context(_claim("RECALLD_GRPC_PORT", settings.host, grpc_port, last.grpc_port if last else 0))
        return http.getsockname()[1], grpc.getsockname()[1]


def check_new_ports(settings: Settings, running: Launch | None) -> None:
    """Refuse a taken port before anything is fetched, or a running server is stopped for it."""
    if not running:
        choose_ports(settings, None)
        return
    for name in settings.model_fields_set & {"port", "grpc_port"}:
        if (port := getattr(settings, name)) not in (running.port, running.grpc_port):
            check_port(f"RECALLD_{name.upper()}", settings.host, port)


def check_port(variable: str, host: str, port: int) -> None:
    _claim(variable, host, port, 0).close()


def _claim(variable: str, host: str, port: int, last_port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    host = host.strip("[]")
    with suppress(OSError):
        return socket.create_server((host, port or last_port), family=family)
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno in (errno.EADDRINUSE, errno.EACCES):
            cause = "is taken" if error.errno == errno.EADDRINUSE else f"is refused ({os.strerror(error.errno)})"
            message = f"Port {port} {cause}. Set {variable} to another port, or to 0 for any free one."
        else:
            message = f"Cannot listen on {host}: {error.strerror}. Set RECALLD_HOST to an address of this machine."
        raise CommandError(message) from None
