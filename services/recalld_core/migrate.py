"""Bring a service's schema up to date from the SQL files in `migrations/`."""

from importlib import resources

from recalld_core.database import Database, schema_of


class NewerSchemaError(Exception):
    """The database was migrated by a later release."""


def migrations_of(service: str) -> dict[str, str]:
    """Scripts by name, in order: the core's tables, which each schema has, then the service's own."""
    return {
        f"{owner}/{script.name}": script.read_text(encoding="utf-8")
        for owner in ("core", service)
        for script in sorted((resources.files(f"recalld_{owner}") / "migrations").iterdir(), key=str)
        if script.name.endswith(".sql")
    }


async def migrate(database: Database, service: str) -> None:
    """Apply what is missing in one transaction, so an interrupted run leaves nothing half done."""
    scripts = migrations_of(service)
    async with database.transaction() as tx:
        await tx.lock("migrations")
        await tx.connection.execute(
            f"CREATE SCHEMA IF NOT EXISTS {schema_of(service)};"
            "CREATE TABLE IF NOT EXISTS migrations (name text PRIMARY KEY, applied_at timestamptz DEFAULT now())"
        )
        applied = {row["name"] for row in await tx.connection.fetch("SELECT name FROM migrations")}
        if unknown := applied - scripts.keys():
            raise NewerSchemaError(f"A newer recalld wrote this database ({max(unknown)}). Upgrade recalld.")
        for name, script in scripts.items():
            if name not in applied:
                await tx.connection.execute(script)
                await tx.connection.execute("INSERT INTO migrations (name) VALUES ($1)", name)
