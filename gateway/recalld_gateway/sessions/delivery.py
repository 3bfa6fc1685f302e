"""What a session adds to a tool call: whose call it is, and a record of what it fetched."""

import json
from dataclasses import replace
from typing import Any

from recalld.v1.atoms_pb2 import VOICE_ASK_OUTCOME_DEFLECTED
from recalld.v1.memory_pb2 import CONFLICT_OUTCOME_DEFLECTED
from recalld.v1.rules_pb2 import RULE_OUTCOME_DEFLECTED, RULE_STATUS_ACTIVE
from recalld_core.caller import acting_as, caller
from recalld_gateway.origin import Origin
from recalld_gateway.sessions.state import SessionStore
from recalld_gateway.sessions.voice_lines import dials_key
from recalld_gateway.tool_calls import Proceed, ToolCall

_WARNING = (
    "This deliveryToken is not the present one of this session or subagent, so nothing was recorded as read."
    " Copy it from your latest <recalld> notice, or leave it out."
)


class Delivery:
    def __init__(self, store: SessionStore) -> None:
        self._store = store

    async def tie(self, tool_use_id: str, origin: Origin) -> None:
        """Note whose call this is. The bridge that will send it serves all subagents, and outlives `/clear`."""
        owner = [origin.caller.session_id, origin.agent_id, origin.session_aliases]
        await self._store.tie_call(tool_use_id, json.dumps(owner))

    async def identify(self, origin: Origin) -> Origin:
        with acting_as(origin.caller):
            owner = await self._store.owner_of_call(origin.tool_use_id) if origin.tool_use_id else None
        if owner is None:
            return origin
        session_id, agent_id, aliases = json.loads(owner)
        someone = replace(origin.caller, session_id=session_id)
        return replace(origin, caller=someone, agent_id=agent_id, session_aliases=tuple(aliases))

    async def step(self, call: ToolCall, proceed: Proceed) -> Any:
        response = await proceed()
        if getattr(call.request, "delivery_token", "") and not await self._record(call, response):
            call.notes["warning"] = _WARNING
        if caller().session_id and (ask_id := _deflected(call, response)):
            await self._store.update_session(caller().session_id, {f"asked:{ask_id}": "yes"})
        return response

    async def _record(self, call: ToolCall, response: Any) -> bool:
        context = await self._store.find(call.request.delivery_token)
        if context is None:
            return False
        # A subagent may have been shown its parent's token.
        sender = (caller().session_id, call.origin.agent_id)
        if call.origin.agent_id is not None and sender != (context.session_id, context.agent_id):
            return False
        if call.name == "read_rules":
            active = (rule for rule in response.rules if rule.status == RULE_STATUS_ACTIVE)
            context.changes = {f"rule:{rule.id}": str(rule.version) for rule in active}
        elif not response.next_cursor:
            context.changes = {f"voice:{dials_key(call.request)}": response.version}
        return await self._store.save(context)


def _deflected(call: ToolCall, response: Any) -> str:
    """The id of the ask that this call put off, or that the user has just turned down in its dialog."""
    if call.name == "create_rule" and call.asking.answer and not call.asking.answer.yes:
        return str(response.rule.id)
    if call.name == "resolve_rule_ask" and call.request.outcome == RULE_OUTCOME_DEFLECTED:
        return str(response.rule.id)
    if call.name == "resolve_conflict" and call.request.outcome == CONFLICT_OUTCOME_DEFLECTED:
        return str(response.group)
    if call.name == "resolve_voice_ask" and call.request.outcome == VOICE_ASK_OUTCOME_DEFLECTED:
        return str(response.atom.id)
    return ""
