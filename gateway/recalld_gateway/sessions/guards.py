"""`deny` and `ask` rules against a tool call. The gateway and a hook without a server both decide here."""

from collections.abc import Mapping, Sequence
from typing import Any

from recalld_core.matching import Call, Situation
from recalld_gateway.sessions.events import Answer, Event, answer

# A rule as the tools show it.
Rule = Mapping[str, Any]

# Claude Code replaces a longer text with a preview.
ROOM = 9000


def situation_of(event: Event, place: Mapping[str, str], model: str, prompt_results: Mapping[str, bool]) -> Situation:
    return Situation(
        cwd=event.cwd or place.get("folder"),
        branch=place.get("branch", ""),
        model=model or None,
        prompt_results=prompt_results,
        call=Call(event.tool, event.tool_input, event.paths) if event.name == "PreToolUse" else None,
        repository=place.get("checkout") or place.get("folder", ""),
        home=place.get("home", ""),
        sites=event.sites,
    )


def guard(event: Event, matching: Sequence[Rule], context: str = "") -> Answer:
    """Refuse the call, or have the user asked, if one of the rules that match it says so."""
    if denying := [rule for rule in matching if rule["effect"] == "deny"]:
        reason = f"recalld: the user's rules forbid this call. Do not work around them.\n{quote(denying)}"
        return answer(event, permissionDecision="deny", permissionDecisionReason=reason)
    if asking := [rule for rule in matching if rule["effect"] == "ask"]:
        reason = f"recalld: this call needs the user's approval.\n{quote(asking)}"
        return answer(event, permissionDecision="ask", permissionDecisionReason=reason, additionalContext=context)
    return {}


def quote(rules: Sequence[Rule]) -> str:
    return "\n".join(map(_quoted, quotable(rules)))


def quotable(rules: Sequence[Rule]) -> Sequence[Rule]:
    """The first rules, as many as fit whole in one answer, and at least one."""
    size = 0
    for count, rule in enumerate(rules):
        size += len(_quoted(rule)) + 1
        if count and size > ROOM - 500:
            return rules[:count]
    return rules


def _quoted(rule: Rule) -> str:
    statements = [test["text"] for test in rule["conditions"]["tests"] if test["type"] == "text"]
    conditions = f" (its conditions, for you to judge: {'; '.join(statements)[:400]})" if statements else ""
    return f'Rule "{rule["slug"]}"{conditions}: {rule["text"]}'
