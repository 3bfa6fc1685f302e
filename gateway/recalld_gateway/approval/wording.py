"""What a person reads before approving a change to a rule."""

import unicodedata

from recalld.v1 import rules_pb2 as pb
from recalld_core.caller import caller
from recalld_core.json_text import compact_json
from recalld_core.messages import value_of

_EFFECTS = {
    pb.RULE_EFFECT_INFORM: "inform (the agent is told)",
    pb.RULE_EFFECT_ASK: "ask (a matching tool call waits for you)",
    pb.RULE_EFFECT_DENY: "deny (a matching tool call is refused)",
}
_OPS = {
    pb.CONDITION_OP_EQUALS: ("is", "is not"),
    pb.CONDITION_OP_CONTAINS: ("contains", "does not contain"),
    pb.CONDITION_OP_GLOB: ("matches the glob", "does not match the glob"),
    pb.CONDITION_OP_REGEX: ("matches the regex", "does not match the regex"),
}


def question_about(preview: pb.RulePreview) -> str:
    """The whole rule as it will be and, for an edit, what each changed part was."""
    parts = _parts(preview.after)
    earlier = parts
    if preview.after.status == pb.RULE_STATUS_DELETED:
        question = "Delete this rule? It stops binding at once."
    elif preview.before.status == pb.RULE_STATUS_ACTIVE:
        question, earlier = "Change this rule?", _parts(preview.before)
    else:
        question = "Make this rule binding?"

    if earlier["Title"] == parts["Title"] == parts["Rule"]:
        del parts["Title"]
    lines = [f"{question}\n"]
    for label, value in parts.items():
        lines.append(_line(label, value))
        if earlier[label] != value:
            lines.append(_line(f"{label} until now", earlier[label] or "none"))
    if preview.HasField("shadowed"):
        lines.append(_line("In this profile it takes the place of the global rule", preview.shadowed.text))
    return "\n".join(filter(None, lines))


def _parts(rule: pb.Rule) -> dict[str, str]:
    return {
        "Rule": rule.text,
        "Title": rule.title,
        "Slug": rule.slug,
        "Covers": "all profiles" if rule.is_global else caller().profile_name or "this folder",
        "Applies": describe_conditions(rule.conditions),
        "Effect": _EFFECTS[rule.effect],
        "Evidence": rule.evidence,
    }


def describe_conditions(conditions: pb.Conditions) -> str:
    joint = " or " if conditions.mode == pb.CONDITIONS_MODE_ANY else " and "
    return f"when {joint.join(map(_describe_test, conditions.tests))}" if conditions.tests else "always"


def _describe_test(test: pb.Condition) -> str:
    if test.type == pb.CONDITION_TYPE_TEXT:
        return f"the agent judges that {compact_json(test.text)}"
    return f"{value_of(test, 'field')} {_OPS[test.op][test.negate]} {compact_json(test.value)}"


def _line(label: str, value: str) -> str:
    """An agent wrote the value, so it must not pass for another line, nor hide a part of itself."""
    return f"{label}: " + revealed(value.strip()).replace("\n", "\n  | ") if value else ""


def revealed(text: str) -> str:
    """With the characters that a model reads and a person cannot see spelled out."""
    return "\n".join("".join(map(_visible, line)) for line in text.splitlines())


def _visible(character: str) -> str:
    # The joiners belong to ordinary spelling in Persian, Indic scripts and emoji.
    hidden = unicodedata.category(character) in ("Cc", "Cf") and character not in "\t\u200c\u200d"
    return f"<U+{ord(character):04X}>" if hidden else character
