"""Read the server's settings, and put what is wrong with them in the user's terms."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import resources
from urllib.parse import urlsplit

from pydantic import ValidationError

from recalld_cli.local.ports import check_port
from recalld_cli.terminal import CommandError
from recalld_core.contract import SERVICES
from recalld_core.settings import Settings, StartError


def read_settings() -> Settings:
    try:
        settings = Settings()
    except ValidationError as error:
        faults = (f"RECALLD_{str(fault['loc'][0]).upper()}: {fault['msg']}." for fault in error.errors())
        raise CommandError(f"{' '.join(faults)} Correct or unset it.") from None
    _check_url("RECALLD_POSTGRES_URL", settings.postgres_url.get_secret_value(), "postgresql", "postgres")
    _check_url("RECALLD_REDIS_URL", settings.redis_url.get_secret_value(), "redis", "rediss", "unix")
    _check_url("RECALLD_QDRANT_URL", settings.qdrant_url, "http", "https")
    return settings


def _check_url(variable: str, url: str, *schemes: str) -> None:
    with suppress(ValueError):
        parts = urlsplit(url)
        # Postgres takes a list of hosts. Reading a port that is not a number raises.
        ports = [urlsplit(f"//{host}").port for host in parts.netloc.rpartition("@")[2].split(",")]
        if not url or (parts.scheme in schemes and 0 not in ports):
            return
    # The URL is not quoted, since it may hold a password.
    raise CommandError(f"{variable} is not a URL like {schemes[0]}://host:port. Percent-encode any password in it.")


def services_with_schemas() -> list[str]:
    return [name for name in SERVICES if (resources.files(f"recalld_{name}") / "migrations").is_dir()]


def check_fit_to_serve(parts: list[str], settings: Settings) -> None:
    if not settings.service_key:
        raise CommandError("Set RECALLD_SERVICE_KEY to a secret that all parts share, or run `recalld up`.")
    # With no URL, the driver would settle on whichever Postgres this machine has.
    if not settings.postgres_url and set(parts) & set(services_with_schemas()):
        raise CommandError("Set RECALLD_POSTGRES_URL, or run `recalld up`, which brings its own Postgres.")
    if "gateway" in parts:
        check_port("RECALLD_PORT", settings.host, settings.port)
    if not settings.grpc_listen:
        check_port("RECALLD_GRPC_PORT", settings.host, settings.grpc_port)
    calls_others = not set(parts) <= {"index", "profiles"} and not set(parts) >= set(SERVICES)
    if calls_others and not settings.service_address:
        raise CommandError("Set RECALLD_SERVICE_ADDRESS to where the other parts run: dns:///recalld-{service}:7438.")


@contextmanager
def explaining_start_faults() -> Iterator[None]:
    """Report what stops a service from starting or migrating, where a setting is the cure."""
    import asyncpg

    from recalld.errors import RecalldError

    try:
        yield
    except StartError as error:
        raise CommandError(str(error)) from None
    except RecalldError as error:
        cause = error.message.partition(". ")[0]
        cure = "Check that it runs, and that its RECALLD_*_URL setting is right."
        raise CommandError(f"{cause}. {cure}" if error.transient else error.message) from None
    except (asyncpg.PostgresError, asyncpg.ClientConfigurationError) as error:
        raise CommandError(f"Postgres refused: {error}. Check RECALLD_POSTGRES_URL.") from None
