"""A profile's binding rules, compiled once for as long as they stay the same."""

import asyncio
from collections import OrderedDict
from typing import Any, NamedTuple

from recalld.v1.rules_pb2 import (
    ListBindingRulesRequest,
    ListBindingRulesResponse,
    ListGuardsRequest,
    ListGuardsResponse,
)
from recalld_core.caller import caller
from recalld_core.matching import Matcher, tests_the_call
from recalld_core.peers import Peers
from recalld_core.wire import to_wire
from recalld_gateway.sessions.guards import Rule
from recalld_gateway.sessions.rule_copy import RuleCopy

_PROFILES_KEPT = 512
_COPIED_KEYS = ("slug", "text", "effect", "conditions")


class _Guards(NamedTuple):
    own: list[dict[str, Any]]
    shared: list[dict[str, Any]]
    own_slugs: list[str]


def _copied(found: ListGuardsResponse) -> _Guards:
    guards = [to_wire(rule) for rule in found.rules]
    own, shared = (
        [{key: rule[key] for key in _COPIED_KEYS} for rule in guards if rule["global"] == is_global]
        for is_global in (False, True)
    )
    return _Guards(own, shared, list(found.own_slugs))


def _copy(guards: _Guards, chosen_by: str) -> RuleCopy:
    return RuleCopy(
        profile=caller().profile_id,
        chosen_by=chosen_by,
        session=caller().session_id,
        own=guards.own,
        slugs=guards.own_slugs,
        shared=guards.shared,
    )


async def fresh_copy(peers: Peers, chosen_by: str) -> RuleCopy:
    """The hooks' copy alone. After a change to a rule, a whole book would cost many times more."""
    return _copy(_copied(await peers.rules.ListGuards(ListGuardsRequest())), chosen_by)


class Rulebook:
    def __init__(self, binding: ListBindingRulesResponse) -> None:
        self.digest = binding.digest
        self.rules: list[Rule] = [{"conditions": {"tests": []}} | to_wire(rule) for rule in binding.rules]
        self.matcher = Matcher([rule["conditions"] for rule in self.rules])
        # Only these can stop a tool call.
        self.call_rules = [rule for rule in self.rules if tests_the_call(rule["conditions"])]
        self.call_matcher = Matcher([rule["conditions"] for rule in self.call_rules])
        self._guards = _copied(binding.guards)
        self.guard_matcher = Matcher([rule["conditions"] for rule in (*self._guards.own, *self._guards.shared)])

    def copy(self, chosen_by: str) -> RuleCopy:
        return _copy(self._guards, chosen_by)


class Rulebooks:
    """The rules service is asked every time, so no replica ever uses a stale book."""

    def __init__(self, peers: Peers) -> None:
        self._peers = peers
        self._kept: OrderedDict[tuple[str, str], Rulebook] = OrderedDict()

    async def current(self) -> Rulebook:
        key = (caller().account_id, caller().profile_id)
        book = self._kept.get(key)
        request = ListBindingRulesRequest(known_digest=book.digest if book else "")
        binding = await self._peers.rules.ListBindingRules(request)
        if book is None or not binding.unchanged:
            book = await asyncio.to_thread(Rulebook, binding)
        self._kept[key] = book
        self._kept.move_to_end(key)
        if len(self._kept) > _PROFILES_KEPT:
            self._kept.popitem(last=False)
        return book
