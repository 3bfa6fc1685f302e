"""Sessions as the dashboard shows them. Call these as the signed-in caller; they record nothing."""

import json
import time
from dataclasses import dataclass
from datetime import UTC, datetime

from recalld_gateway.sessions.events import Event
from recalld_gateway.sessions.hooks import Hooks
from recalld_gateway.sessions.state import Context, entries

# A session that crashed never says that it ended.
_LIVE_SECONDS = 24 * 3600
_SAMPLE_TOKEN = "0" * 20


@dataclass(frozen=True, kw_only=True, slots=True)
class Reader:
    """What a session's main agent, or one of its subagents, has read since its last compaction."""

    agent_id: str
    # The version read, by rule id.
    rules: dict[str, int]
    # Each set of dials that it fetched, and the version that it got.
    voices: list[tuple[dict[str, str], str]]


@dataclass(frozen=True, kw_only=True, slots=True)
class LiveSession:
    id: str
    # Empty in a folder that has no profile yet.
    profile: str
    folder: str
    model: str
    last_seen: datetime
    # The main agent first.
    readers: list[Reader]


async def live_sessions(hooks: Hooks, limit: int = 50) -> list[LiveSession]:
    """The account's sessions that had a notice within a day and have not ended, latest first."""
    return [
        LiveSession(
            id=session_id,
            profile=session.get("profile", ""),
            folder=session.get("folder", ""),
            model=session.get("model", ""),
            last_seen=datetime.fromtimestamp(seen, UTC),
            readers=[await _reader(hooks, agent, token) for agent, token in sorted(entries(session, "token").items())],
        )
        for session_id, seen, session in await hooks.store.live(time.time() - _LIVE_SECONDS, limit)
    ]


async def _reader(hooks: Hooks, agent_id: str, token: str) -> Reader:
    context = Context(token=token)
    await hooks.store.load(context)
    return Reader(
        agent_id=agent_id,
        rules={rule_id: int(version) for rule_id, version in entries(context.given, "rule").items()},
        voices=[(json.loads(dials), version) for dials, version in entries(context.given, "voice").items()],
    )


async def preview_notice(hooks: Hooks, prompt: str, *, model: str = "", folder: str = "", branch: str = "") -> str:
    """The notice that a new session's first prompt would get in the caller's profile, with a token of zeros."""
    context = Context(token=_SAMPLE_TOKEN, session={"model": model})
    place = {name: value for name, value in (("folder", folder), ("branch", branch)) if value}
    return (await hooks.notices.compose(Event("UserPromptSubmit", prompt=prompt), place, context)).text
