"""TLS for gRPC. It is on when a certificate is set, and never for a unix socket."""

import ssl
from pathlib import Path

import grpc

from recalld_core.settings import Settings, StartError


def client_credentials(settings: Settings, target: str) -> grpc.ChannelCredentials | None:
    if not settings.tls_cert or target.startswith("unix:"):
        return None
    return grpc.ssl_channel_credentials(settings.tls_ca.read_bytes() if settings.tls_ca else None)


def server_credentials(settings: Settings, address: str) -> grpc.ServerCredentials | None:
    """Credentials that take up a renewed certificate at the next connection."""
    cert, key = settings.tls_cert, settings.tls_key
    if not (cert or key) or address.startswith("unix:"):
        return None
    if not (cert and key):
        raise StartError("Set both RECALLD_TLS_CERT and RECALLD_TLS_KEY, or neither.")
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(cert, key, password="")
    except OSError:
        raise StartError("RECALLD_TLS_CERT and RECALLD_TLS_KEY must be a PEM certificate and its plain key.") from None
    present = _read(cert, key)

    def renewed() -> grpc.ServerCertificateConfiguration | None:
        """Both files count: a connection may come between the renewal of one and of the other."""
        nonlocal present
        before, present = present, _read(cert, key)
        return None if before == present else grpc.ssl_server_certificate_configuration([present])

    first = grpc.ssl_server_certificate_configuration([present])
    return grpc.dynamic_ssl_server_credentials(first, renewed)  # type: ignore[arg-type]


def _read(cert: Path, key: Path) -> tuple[bytes, bytes]:
    return key.read_bytes(), cert.read_bytes()
