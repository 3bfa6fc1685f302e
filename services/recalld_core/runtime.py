"""What a service or the gateway is given to run with."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextlib import AsyncExitStack
from functools import partial
from typing import Any

from recalld_core.admission import Admission
from recalld_core.auth import Authenticator
from recalld_core.channel import Channel
from recalld_core.contract import rpcs
from recalld_core.database import Database
from recalld_core.endpoint import Endpoint
from recalld_core.health import Health
from recalld_core.migrate import migrate
from recalld_core.peers import Peers
from recalld_core.settings import Settings

logger = logging.getLogger(__name__)

_RESTART_SECONDS = 1


class Runtime(AsyncExitStack):
    """One process's connections and background work. Leaving it ends them, newest first."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self.channel = Channel(settings)
        self.peers = Peers(self.channel)
        service_key = settings.service_key.get_secret_value()
        self.authenticator = Authenticator(service_key, self.peers, Admission(settings.max_calls))
        self.admission = Admission(settings.max_calls)
        self.databases: dict[str, Database] = {}
        self.health = Health(self.databases)
        self.push_async_callback(self.channel.close)

    async def open_database(self, service: str) -> Database:
        """Connect to a service's own schema, and bring it up to date."""
        database = Database(self.settings, service)
        self.callback(database.close)
        await migrate(database, service, self.settings.postgres_wait)
        self.databases[service] = database
        return database

    def keep_running(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Run work in the background, and start it again whenever it fails."""
        task = asyncio.create_task(_until_done(work))
        self.push_async_callback(asyncio.wait, [task])
        self.callback(task.cancel)

    def host(self, service: str, *servicers: object) -> None:
        """Serve a service here. Each RPC goes to the one servicer with a method of its name in snake case."""
        for rpc in rpcs().values():
            if rpc.service == service:
                handlers = [getattr(s, rpc.handler_name) for s in servicers if hasattr(s, rpc.handler_name)]
                if len(handlers) != 1:
                    raise TypeError(f"{rpc.path} needs one `{rpc.handler_name}` method, and has {len(handlers)}.")
                database = self.databases.get(service)
                self.channel.hosted[rpc.path] = Endpoint(rpc, handlers[0], self.authenticator, database)

    def public_endpoints(self) -> list[Endpoint]:
        """Every RPC of every service, passed on to wherever it is hosted: one address for gRPC clients."""
        return [
            self.channel.hosted.get(path) or Endpoint(rpc, partial(self.channel.call, rpc), self.authenticator)
            for path, rpc in rpcs().items()
        ]


async def _until_done(work: Callable[[], Coroutine[Any, Any, None]]) -> None:
    while True:
        try:
            return await work()
        except Exception:
            logger.exception("Background work failed, and starts again")
        await asyncio.sleep(_RESTART_SECONDS)
