"""The gateway's connection to Redis. All that it holds may be lost, so a fault is a missing answer, never an error."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any

from redis.asyncio import Redis, RedisCluster
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import RedisClusterException, RedisError

from recalld_core.settings import Settings

logger = logging.getLogger(__name__)


class RedisLink:
    def __init__(self, settings: Settings) -> None:
        self._is_down = False
        self._redis: Any = None
        if url := settings.redis_url.get_secret_value():
            kind = RedisCluster if settings.redis_cluster else Redis
            # The one retry replaces a connection that a restart of Redis has closed.
            # `run` limits the time. The library's own limit costs a task a call, and may drop our cancellation.
            self._redis = kind.from_url(url, decode_responses=True, retry=Retry(NoBackoff(), 1), socket_timeout=None)

    async def close(self) -> None:
        if self._redis:
            await self._redis.aclose()

    async def run(self, commands: Callable[[Any], object], seconds: float) -> list[Any] | None:
        """The results of some commands, sent in one round trip, or None if Redis does not answer in time."""
        if self._redis is None:
            return None
        try:
            async with asyncio.timeout(seconds), self._redis.pipeline(transaction=False) as pipe:
                commands(pipe)
                results: list[Any] = await pipe.execute()
        except (OSError, RedisError, RedisClusterException) as error:
            if not self._is_down:
                logger.warning("Redis does not answer: %s", type(error).__name__)
            self._is_down = True
            return None
        self._is_down = False
        return results
