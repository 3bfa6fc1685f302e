"""Before a tool call: refuse it, have the user asked, or hold it until the agent has seen a rule."""

import hashlib
import json
import time

from recalld_core.matching import Situation
from recalld_gateway.sessions.events import Answer, Event, answer
from recalld_gateway.sessions.guards import Rule, guard, quotable, quote
from recalld_gateway.sessions.rulebook import Rulebook
from recalld_gateway.sessions.state import Context, SessionStore, entries

# A client that never says that a model's turn has ended must not have its calls held for good.
_LONGEST_TURN_SECONDS = 120


async def check_call(
    event: Event, situation: Situation, book: Rulebook, context: Context, store: SessionStore
) -> Answer:
    verdicts = list(zip(book.call_rules, book.call_matcher.verdicts(situation), strict=True))
    informing = [rule for rule, verdict in verdicts if rule["effect"] == "inform" and verdict is not False]
    unread = await _unread(informing, event, context, store) if informing else []
    reminder = f"recalld: rules that you have not read bear on this call.\n{quote(unread)}" if unread else ""
    if decision := guard(event, [rule for rule, verdict in verdicts if verdict], reminder):
        return decision
    if not unread:
        return {}
    for rule in quotable(unread):
        if not _held_since(rule, context):
            context.changes[f"held:{rule['id']}"] = f"{rule['version']} {time.time():.0f}"
    context.changes[_held_call(event)] = "yes"
    context.session_changes[f"holding:{context.agent_id}"] = "yes"
    # A hold that is not recorded would never be lifted.
    if not await store.save(context):
        return {}
    reason = f"{reminder}\nThe call was held and did not run. Try again if the call complies."
    return answer(event, permissionDecision="deny", permissionDecisionReason=reason)


def is_holding(context: Context) -> bool:
    return f"holding:{context.agent_id}" in context.session


def end_turn(context: Context) -> None:
    """The model now sees why its calls were held, so those rules count as read."""
    for rule_id, held in entries(context.given, "held").items():
        version = max(int(held.split()[0]), int(context.given.get(f"rule:{rule_id}", 0)))
        context.given[f"rule:{rule_id}"] = context.changes[f"rule:{rule_id}"] = str(version)
        context.changes[f"held:{rule_id}"] = ""
    context.changes |= {f"heldCall:{digest}": "" for digest in entries(context.given, "heldCall")}
    if is_holding(context):
        context.session_changes[f"holding:{context.agent_id}"] = ""


async def release(context: Context, store: SessionStore) -> None:
    """End the turn, and record it."""
    await store.load(context)
    end_turn(context)
    await store.save(context)


def is_read(rule: Rule, context: Context) -> bool:
    return context.given.get(f"rule:{rule['id']}") == str(rule["version"])


async def _unread(rules: list[Rule], event: Event, context: Context, store: SessionStore) -> list[Rule]:
    names = [f"{kind}:{rule['id']}" for rule in rules for kind in ("rule", "held")]
    same_call = [_held_call(event)] if is_holding(context) else []
    await store.load(context, only=names + same_call)
    # A model repeats a call only once it has seen the refusal, so this is a new turn even if no event said so.
    if context.given.keys() & same_call:
        await release(context, store)
        await store.load(context, only=names)
    earliest = time.time() - _LONGEST_TURN_SECONDS
    return [rule for rule in rules if not is_read(rule, context) and not 0 < _held_since(rule, context) < earliest]


def _held_call(event: Event) -> str:
    # A description is reworded freely.
    arguments = event.tool_input | {"description": ""} if isinstance(event.tool_input, dict) else event.tool_input
    call = json.dumps([event.tool, arguments], sort_keys=True)
    return f"heldCall:{hashlib.sha256(call.encode()).hexdigest()[:16]}"


def _held_since(rule: Rule, context: Context) -> float:
    version, _, since = context.given.get(f"held:{rule['id']}", "").partition(" ")
    return float(since) if version == str(rule["version"]) else 0
