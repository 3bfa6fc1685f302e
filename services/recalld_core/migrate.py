"""Bring a service's schema up to date from the SQL files in `migrations/`."""

import asyncio
import logging
import time
from importlib import resources

from recalld.errors import RecalldError
from recalld_core.database import Database, schema_of, sql
from recalld_core.deadlines import deadline
from recalld_core.settings import StartError

logger = logging.getLogger(__name__)

_CONNECT_SECONDS = 10
_RETRY_SECONDS = 0.25


def migrations_of(service: str) -> dict[str, str]:
    """Scripts by name, in order: the core's tables, which each schema has, then the service's own."""
    return {
        f"{owner}/{script.name}": script.read_text(encoding="utf-8")
        for owner in ("core", service)
        for script in sorted((resources.files(f"recalld_{owner}") / "migrations").iterdir(), key=str)
        if script.name.endswith(".sql")
    }


async def migrate(database: Database, service: str, patience: float) -> None:
    """Migrate, waiting up to `patience` seconds for a Postgres that is not there yet, or that goes away meanwhile."""
    give_up = time.monotonic() + patience
    announced = False
    while True:
        try:
            async with deadline(_CONNECT_SECONDS, "The database"):
                await database.run(sql.ping)
            return await _apply_missing(database, service)
        except RecalldError:
            if time.monotonic() >= give_up:
                raise StartError(
                    "The database cannot be reached. Check that it runs, and RECALLD_POSTGRES_URL."
                ) from None
        if not announced:
            logger.warning("Waiting for Postgres")
            announced = True
        await asyncio.sleep(_RETRY_SECONDS)


async def _apply_missing(database: Database, service: str) -> None:
    """Apply what is missing in one transaction, so an interrupted run leaves nothing half done."""
    scripts = migrations_of(service)
    async with database.transaction() as tx:
        await tx.run(sql.lock_migrations)
        await tx.connection.execute(
            f"CREATE SCHEMA IF NOT EXISTS {schema_of(service)};"
            "CREATE TABLE IF NOT EXISTS migrations (name text PRIMARY KEY, applied_at timestamptz DEFAULT now())"
        )
        applied = {row["name"] for row in await tx.connection.fetch("SELECT name FROM migrations")}
        if unknown := applied - scripts.keys():
            raise StartError(f"A newer recalld wrote this database ({max(unknown)}). Upgrade recalld.")
        for name, script in scripts.items():
            if name not in applied:
                await tx.connection.execute(script)
                await tx.connection.execute("INSERT INTO migrations (name) VALUES ($1)", name)
