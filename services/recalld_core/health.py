"""Whether a process should be sent calls. That it answers at all shows that it is alive."""

import asyncio

from recalld_core.database import Database


class Health:
    def __init__(self, databases: dict[str, Database]) -> None:
        self._databases = databases
        self.started = False
        self.draining = False

    async def is_ready(self) -> bool:
        """Its own databases count. Other services do not: one outage must not take every replica out of service."""
        if not self.started or self.draining:
            return False
        return all(await asyncio.gather(*(database.answers() for database in self._databases.values())))
