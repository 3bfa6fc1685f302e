"""What a hook does without a server: prompts go through, the user is told once, and guards still hold."""

from contextlib import suppress

from recalld_cli.client import Client
from recalld_cli.terminal import harmless
from recalld_core.home import Home
from recalld_gateway.sessions.events import Answer, Event
from recalld_gateway.sessions.rule_copy import OutageMarks

# The events whose message the user gets to see.
_SHOWN = ("SessionStart", "UserPromptSubmit", "PreToolUse")


def answer_without_server(event: Event, client: Client, home: Home, cause: str) -> Answer:
    result = _apply_guards(event, client)
    with suppress(OSError):
        # A preload is followed by the session's start, which may yet bring the server up.
        if event.name in _SHOWN and event.cause != "preload" and OutageMarks(home).claim(event.session_id):
            effect = "Memory is off for now; ask and deny rules hold from their last copy."
            cure = "" if "`recalld " in cause else " Run `recalld doctor`."
            result["systemMessage"] = f"recalld: {harmless(cause[:300])} {effect}{cure}"
    return result


def answer_oversized(event: Event, client: Client) -> Answer:
    """The server would refuse this one event, which is no outage."""
    result = _apply_guards(event, client)
    if event.name == "UserPromptSubmit":
        result["systemMessage"] = "recalld: This prompt is too large to get a notice. Ask and deny rules still hold."
    return result


def _apply_guards(event: Event, client: Client) -> Answer:
    shelf, place = client.rule_shelf(), client.origin()["place"]
    if event.is_typed:
        with suppress(OSError):
            shelf.test_prompt(event.session_id, place, event.prompt)
    rules = shelf.guards(event.session_id, place) if event.name == "PreToolUse" and not event.is_own_tool else []
    if not rules:
        return {}

    from recalld_core.matching import Matcher
    from recalld_gateway.sessions.guards import guard, situation_of

    matcher = Matcher([rule["conditions"] for rule in rules])
    situation = situation_of(event.surveyed(place), place, event.model, shelf.prompt_results(event.session_id))
    return guard(event, [rule for rule, verdict in zip(rules, matcher.verdicts(situation), strict=True) if verdict])
