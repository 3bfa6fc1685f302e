"""The notice's lines on rules."""

from recalld_core.caller import caller
from recalld_core.matching import Situation
from recalld_gateway.sessions.guards import Rule
from recalld_gateway.sessions.rulebook import Rulebook
from recalld_gateway.sessions.state import Context, entries
from recalld_gateway.sessions.tool_check import is_read
from recalld_gateway.sessions.wording import cite, listed

_ROOM_FOR_NAMES = 1000
# Past this many, the call asks for the whole profile.
_MOST_IDS = 30


def rule_lines(book: Rulebook | None, situation: Situation, context: Context) -> list[str]:
    if book is None:
        return [f"Rules: they could not be loaded. Before acting: {cite('read_rules', deliveryToken=context.token)}"]
    verdicts = list(zip(book.rules, book.matcher.verdicts(situation), strict=True))
    applying = [rule for rule, verdict in verdicts if verdict]
    awaiting = [rule for rule, verdict in verdicts if verdict is None]
    counts = [
        f"{len(rules)} {singular if len(rules) == 1 else plural} ({_names(rules, context)})"
        for rules, singular, plural in (
            (applying, "applies", "apply"),
            (awaiting, "awaits its conditions", "await their conditions"),
        )
        if rules
    ]
    lines = []
    if unread := [rule["id"] for rule in applying + awaiting if not is_read(rule, context)]:
        few = len(unread) <= _MOST_IDS
        call = cite("read_rules", ids=unread if few else [], deliveryToken=context.token)
        lines.append(f"Rules: {', '.join(counts)}. {len(unread)} unread.")
        lines.append(f"  Before acting{'' if few else ', following `nextCursor` to the end'}: {call}")
    elif counts:
        lines.append(f"Rules: {', '.join(counts)}. All read; to see them again: {cite('read_rules')}")
    return (
        lines + _narrowed([rule for rule, verdict in verdicts if verdict is False], context) + _withdrawn(book, context)
    )


def _names(rules: list[Rule], context: Context) -> str:
    unread_first = sorted(rules, key=lambda rule: is_read(rule, context))
    return listed([rule["slug"] for rule in unread_first], _ROOM_FOR_NAMES)


def _narrowed(ruled_out: list[Rule], context: Context) -> list[str]:
    changed = [rule for rule in ruled_out if f"rule:{rule['id']}" in context.given and not is_read(rule, context)]
    context.changes |= {f"rule:{rule['id']}": "" for rule in changed}
    names = listed([rule["slug"] for rule in changed], 300)
    return [f"Changed since you read them, and not applying now: {names}."] if changed else []


def _withdrawn(book: Rulebook, context: Context) -> list[str]:
    """An agent goes on obeying what it has read, unless it is told."""
    gone = sorted(entries(context.given, "rule").keys() - {rule["id"] for rule in book.rules})
    context.changes |= {f"rule:{rule_id}": "" for rule_id in gone}
    where = " in this profile" if caller().profile_id else ""
    return [f"No longer in force{where}: {listed(gone, 300)}."] if gone else []
