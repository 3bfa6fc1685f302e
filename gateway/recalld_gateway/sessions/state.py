"""What each session and context has been given, in Redis.

All of it may be lost, and Redis may be down: then a context is untracked and everything is delivered again.
Every key starts with its account and expires, and every command names one key, as a cluster needs.
"""

import secrets
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from recalld_core.caller import caller
from recalld_gateway.redis_link import RedisLink

# A session may be resumed after a holiday.
_SESSION_SECONDS = 30 * 24 * 3600
# A call can wait this long at a permission prompt.
_CALL_SECONDS = 24 * 3600


@dataclass(kw_only=True, slots=True)
class Context:
    """A session or one of its subagents, since its last compaction."""

    session_id: str = ""
    agent_id: str = ""
    # Empty while nothing can be recorded.
    token: str = ""
    # What the whole session shares: `model`, `profile`, `folder`, `promptResults`, `asked:ID`, `token:AGENT`,
    # `owedNotice:AGENT`, `routed` (its profile, unless it chose one itself) and `toldOfRemote`.
    session: dict[str, str] = field(default_factory=dict)
    # What it was given: `rule:ID`, `held:ID`, `heldCall:DIGEST`, `voice:DIALS`, `quoted:PROFILE:ID`, `said:WHAT`.
    given: dict[str, str] = field(default_factory=dict)
    # Changes for `SessionStore.save`. An empty value removes its entry.
    session_changes: dict[str, str] = field(default_factory=dict)
    changes: dict[str, str] = field(default_factory=dict)

    def is_news(self, what: str, value: str) -> bool:
        """Whether the context has yet to be told this, which it now will be."""
        if self.given.get(f"said:{what}") == value:
            return False
        self.changes[f"said:{what}"] = value
        return True


def model_slot(agent_id: str) -> str:
    """A subagent may run on another model than its session."""
    return f"model:{agent_id}" if agent_id else "model"


def entries(record: Mapping[str, str], kind: str) -> dict[str, str]:
    prefix = f"{kind}:"
    return {key.removeprefix(prefix): value for key, value in record.items() if key.startswith(prefix)}


def _key(*parts: str) -> str:
    return ":".join(("recalld", caller().account_id, *parts))


def _own_key(kind: str, name: str) -> str:
    """For a name that a client chose. A context is reached only through its session."""
    return _key(kind, caller().own(name))


class SessionStore:
    """Acts for the present caller's account."""

    def __init__(self, redis: RedisLink, seconds: float) -> None:
        self._redis = redis
        self._seconds = seconds

    async def open(self, session_id: str, agent_id: str, facts: Mapping[str, str], *, afresh: bool = False) -> Context:
        """A session's present context, without `given`. `afresh` starts a new one, and voids the old token."""
        key, slot = _own_key("session", session_id), f"token:{agent_id}"

        def commands(pipe: Any) -> None:
            (pipe.hset if afresh else pipe.hsetnx)(key, slot, secrets.token_hex(10))
            _update(pipe, key, {name: value for name, value in facts.items() if value})
            pipe.hgetall(key)

        results = await self._run(commands) if session_id else None
        session = results[-1] if results else dict(facts)
        return Context(session_id=session_id, agent_id=agent_id, token=session.get(slot, ""), session=session)

    async def load(self, context: Context, only: Iterable[str] | None = None) -> None:
        """Fill in `given`: all of it, or the entries named."""
        if not context.token:
            return
        key, names = _key("context", context.token), list(only or ())
        results = await self._run(lambda pipe: pipe.hmget(key, names) if names else pipe.hgetall(key))
        if results is None:
            context.token = ""
        else:
            context.given = {n: v for n, v in zip(names, results[0], strict=True) if v} if names else results[0]

    async def find(self, token: str) -> Context | None:
        """The context that a token stands for now."""
        owner = await self._run(lambda pipe: pipe.hmget(_key("context", token[:64]), "session", "agent"))
        session_id, agent_id = owner[0] if owner else (None, None)
        if not session_id:
            return None
        present = await self._run(lambda pipe: pipe.hget(_own_key("session", session_id), f"token:{agent_id or ''}"))
        return Context(session_id=session_id, agent_id=agent_id or "", token=token) if present == [token] else None

    async def save(self, context: Context) -> bool:
        def commands(pipe: Any) -> None:
            owner = {"session": context.session_id, "agent": context.agent_id}
            _update(pipe, _key("context", context.token), context.changes | owner)
            _update(pipe, _own_key("session", context.session_id), context.session_changes)
            pipe.zadd(_key("sessions"), {caller().own(context.session_id): time.time()})
            pipe.expire(_key("sessions"), _SESSION_SECONDS)

        saved = bool(context.token and await self._run(commands))
        context.changes, context.session_changes = {}, {}
        return saved

    async def update_session(self, session_id: str, changes: Mapping[str, str]) -> None:
        await self._run(lambda pipe: _update(pipe, _own_key("session", session_id), changes))

    async def end(self, session_id: str) -> None:
        """It is no longer live. What it has read stays, for when it is resumed."""

        def commands(pipe: Any) -> None:
            pipe.zrem(_key("sessions"), caller().own(session_id))
            pipe.zremrangebyscore(_key("sessions"), 0, time.time() - _SESSION_SECONDS)

        await self._run(commands)

    async def live(self, since: float, limit: int) -> list[tuple[str, float, dict[str, str]]]:
        """Each live session's id, time of last use and entries, latest first."""
        found = await self._run(lambda p: p.zrevrangebyscore(_key("sessions"), "+inf", since, 0, limit, True))
        seen = found[0] if found else []
        sessions = await self._run(lambda pipe: [pipe.hgetall(_key("session", name)) for name, _ in seen])
        return [(name, at, session) for (name, at), session in zip(seen, sessions or (), strict=False) if session]

    async def tie_call(self, tool_use_id: str, owner: str) -> None:
        await self._run(lambda pipe: pipe.set(_own_key("call", tool_use_id), owner, ex=_CALL_SECONDS))

    async def owner_of_call(self, tool_use_id: str) -> str | None:
        results = await self._run(lambda pipe: pipe.get(_own_key("call", tool_use_id)))
        return results[0] if results else None

    async def _run(self, commands: Callable[[Any], object]) -> list[Any] | None:
        return await self._redis.run(commands, self._seconds)


def _update(pipe: Any, key: str, changes: Mapping[str, str]) -> None:
    if kept := {name: value for name, value in changes.items() if value}:
        pipe.hset(key, mapping=kept)
    if dropped := changes.keys() - kept.keys():
        pipe.hdel(key, *dropped)
    pipe.expire(key, _SESSION_SECONDS)
