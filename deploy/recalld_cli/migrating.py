"""`recalld migrate`: upgrade every service's schema without serving."""

import asyncio

from pydantic import SecretStr

from recalld_cli.configuration import explaining_start_faults, read_settings, services_with_schemas
from recalld_cli.local.lifecycle import up
from recalld_cli.local.postgres import Cluster
from recalld_core.home import Home
from recalld_core.runtime import Runtime
from recalld_core.settings import Settings


def migrate_all() -> list[str]:
    """Migrate RECALLD_POSTGRES_URL, or else the local server's database, and name the services."""
    settings = read_settings()
    if not settings.postgres_url:
        home = Home()
        url = up(home, resume=True).variables.get("RECALLD_POSTGRES_URL", Cluster(home).url)
        settings = settings.model_copy(update={"postgres_url": SecretStr(url)})
    if "postgres_wait" not in settings.model_fields_set:
        # Someone at a terminal wants to hear at once that Postgres is not there.
        settings = settings.model_copy(update={"postgres_wait": 0})
    services = services_with_schemas()
    with explaining_start_faults():
        asyncio.run(_migrate(settings, services))
    return services


async def _migrate(settings: Settings, services: list[str]) -> None:
    async with Runtime(settings) as runtime:
        for service in services:
            await runtime.open_database(service)
