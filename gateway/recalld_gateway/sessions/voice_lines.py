"""The notice's lines on voice."""

import asyncio
import json
import random
from contextlib import suppress
from typing import Any, NamedTuple

from recalld.errors import RecalldError
from recalld.v1 import voice_pb2 as pb
from recalld_core.messages import from_row, value_of
from recalld_core.peers import Peers
from recalld_gateway.sessions.state import Context, entries
from recalld_gateway.sessions.wording import cite, counted, in_quotes, listed

_DIALS = ("direction", "audience", "act", "language", "situation")
_CHAT_REPLY = {"direction": "agent_to_user", "act": "chat_reply"}
# Each takes a call. Of more than this, every prompt checks another sample.
_OTHERS_CHECKED = 10


class Voices(NamedTuple):
    chat: pb.DescribeVoiceResponse
    # The other sets of dials that the context has fetched, whose voice has changed since.
    outdated: list[dict[str, str]]


def dials_key(request: pb.GetResolvedVoiceRequest) -> str:
    """The model is no part of it: a version stands for the voice itself, whichever model it was fetched for."""
    dials = {name: (value_of(request, name) or "").strip().lower() for name in _DIALS}
    return _key({name: value for name, value in dials.items() if value})


def _key(dials: dict[str, str]) -> str:
    return json.dumps(dials, sort_keys=True)


async def look_up_voices(peers: Peers, context: Context, model: str) -> Voices:
    async def changed(key: str, version: str) -> dict[str, str] | None:
        dials: dict[str, str] = json.loads(key)
        # Its audience may have been deleted.
        with suppress(RecalldError):
            present = await peers.voice.GetResolvedVoice(from_row(pb.GetResolvedVoiceRequest, dials, model=model))
            return dials if present.version != version else None
        return None

    others = [held for held in entries(context.given, "voice").items() if held[0] != _key(_CHAT_REPLY)]
    checked = random.sample(others, _OTHERS_CHECKED) if len(others) > _OTHERS_CHECKED else others
    request = pb.DescribeVoiceRequest(model=model, asked_ids=entries(context.session, "asked"))
    results: list[Any] = await asyncio.gather(peers.voice.DescribeVoice(request), *(changed(*held) for held in checked))
    return Voices(results[0], [dials for dials in results[1:] if dials is not None])


def voice_lines(voices: Voices, context: Context, model: str) -> list[str]:
    def call(dials: dict[str, str]) -> str:
        return cite("get_resolved_voice", **dials, model=model, deliveryToken=context.token)

    chat, lines = voices.chat, []
    held = context.given.get(f"voice:{_key(_CHAT_REPLY)}")
    if chat.atom_count or chat.exemplar_count:
        names = listed([in_quotes(group) for group in chat.groups], 100)
        summary = f"Voice: {names} {'applies' if len(chat.groups) == 1 else 'apply'}"
        if held == chat.version:
            lines.append(f"{summary}, held and current.")
        else:
            state, when = ("your copy is outdated", "next") if held else ("not fetched yet", "first")
            lines.append(f"{summary}, {counted(chat.atom_count, 'atom')}, {state}.")
            lines.append(f"  Before your {when} written reply: {call(_CHAT_REPLY)}")
    elif held not in (None, chat.version):
        context.changes[f"voice:{_key(_CHAT_REPLY)}"] = ""
        lines.append("Voice: the one that you fetched for chat replies no longer applies.")

    more = [f"Changed since you fetched it, so before you next use it: {call(dials)}" for dials in voices.outdated]
    others = "; ".join(f"{dial.name[:-1]} {listed(values, 150)}" for dial, values in chat.others.ListFields())
    if others and (context.is_news("voices", others) or len(lines) > 1):
        more.append(f"Other voices, to fetch with get_resolved_voice when they arise: {others}.")
    if more and not lines:
        lines.append("Voice: none for chat replies.")
    return lines + [f"  {line}" for line in more]
