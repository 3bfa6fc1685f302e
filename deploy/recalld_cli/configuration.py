"""Read the server's settings, and put what is wrong with them in the user's terms."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import ValidationError

from recalld_cli.terminal import CommandError
from recalld_core.settings import Settings


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        faults = (f"RECALLD_{str(fault['loc'][0]).upper()}: {fault['msg']}." for fault in error.errors())
        raise CommandError(f"{' '.join(faults)} Correct or unset it.") from None


@contextmanager
def explaining_start_faults() -> Iterator[None]:
    """Report what stops a service from starting or migrating, where a setting is the cure."""
    import asyncpg

    from recalld.errors import RecalldError
    from recalld_core.migrate import NewerSchemaError

    try:
        yield
    except (RecalldError, NewerSchemaError) as error:
        raise CommandError(str(error)) from None
    except (asyncpg.PostgresError, asyncpg.ClientConfigurationError) as error:
        raise CommandError(f"Postgres refused: {error}. Check RECALLD_POSTGRES_URL.") from None
