"""People's answers that arrive apart from their call, perhaps at another replica."""

import asyncio
import json
from contextlib import suppress

from recalld_core.caller import Caller
from recalld_gateway.approval.elicitation import Answer
from recalld_gateway.approval.step import ANSWER_SECONDS
from recalld_gateway.redis_link import RedisLink

_REDIS_SECONDS = 3
_POLL_SECONDS = 0.25


class Answers:
    """Each is kept under a name in its account, and is taken once."""

    def __init__(self, redis: RedisLink) -> None:
        self._redis = redis
        # An answer to a call that waits in this very replica needs no Redis.
        self._awaited: dict[str, asyncio.Future[Answer]] = {}

    async def put(self, owner: Caller, name: str, answer: Answer) -> bool:
        """False if it could not be kept."""
        key = _key(owner, name)
        if waiting := self._awaited.pop(key, None):
            waiting.set_result(answer)
            return True
        kept = await self._redis.run(lambda pipe: pipe.set(key, json.dumps(answer), ex=ANSWER_SECONDS), _REDIS_SECONDS)
        return kept is not None

    async def take(self, owner: Caller, name: str) -> Answer | None:
        [kept] = await self._redis.run(lambda pipe: pipe.getdel(_key(owner, name)), _REDIS_SECONDS) or [None]
        return Answer(*json.loads(kept)) if kept else None

    async def wait_for(self, owner: Caller, name: str) -> Answer:
        """Wait until it is put, here or elsewhere."""
        key = _key(owner, name)
        here = self._awaited[key] = asyncio.Future[Answer]()
        try:
            while True:
                with suppress(TimeoutError):
                    async with asyncio.timeout(_POLL_SECONDS):
                        return await asyncio.shield(here)
                if answer := await self.take(owner, name):
                    return answer
        finally:
            self._awaited.pop(key, None)


def _key(owner: Caller, name: str) -> str:
    return f"recalld:{owner.account_id}:answer:{owner.own(name[:200])!a}"
