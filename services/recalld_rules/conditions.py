"""Check a rule's conditions when they are written, and try them on a call."""

from recalld.errors import RecalldError, invalid, quoted
from recalld.v1 import rules_pb2 as pb
from recalld_core.matching import Call, Matcher, Situation, tests_the_call
from recalld_core.messages import value_of
from recalld_core.patterns import check_expression, expression_for
from recalld_core.wire import to_wire

_VERDICTS = {True: pb.VERDICT_MATCHES, False: pb.VERDICT_DOES_NOT_MATCH, None: pb.VERDICT_UNDECIDED}


def checked_conditions(conditions: pb.Conditions, effect: pb.RuleEffect.ValueType) -> pb.Conditions:
    """The conditions with their defaults filled in, if they are sound and can carry the effect."""
    checked = pb.Conditions(
        mode=conditions.mode or pb.CONDITIONS_MODE_ALL,
        tests=[_checked_test(test, f"conditions.tests[{number}]") for number, test in enumerate(conditions.tests)],
    )
    if effect in (pb.RULE_EFFECT_ASK, pb.RULE_EFFECT_DENY):
        for number, test in enumerate(checked.tests):
            if test.type == pb.CONDITION_TYPE_TEXT:
                problem = "is a text test, and `ask` and `deny` take match tests alone. Use a match test, or `inform`."
                raise invalid(f"conditions.tests[{number}]", problem)
        if not tests_the_call(to_wire(checked)):
            problem = "must hold a match test on tool, path or input when the `effect` is `ask` or `deny`."
            raise invalid("conditions", problem)
    return checked


def _checked_test(test: pb.Condition, name: str) -> pb.Condition:
    if test.type == pb.CONDITION_TYPE_TEXT or (not test.type and test.text):
        if not test.text.strip():
            raise invalid(f"{name}.text", "is required in a text test.")
        if test.field or test.op or test.value or test.negate:
            raise invalid(name, "is a text test, which takes `text` alone. Put a match in a test of its own.")
        return pb.Condition(type=pb.CONDITION_TYPE_TEXT, text=test.text)

    for part in ("field", "op", "value"):
        if not getattr(test, part):
            raise invalid(f"{name}.{part}", "is required in a match test.")
    if test.text:
        raise invalid(name, "is a match test, which takes no `text`. Put the text in a test of its own.")
    if test.op == pb.CONDITION_OP_REGEX and _has_blind_boundary(test.value):
        problem = r"has letters outside ASCII, which `\b` does not see as words. Use `(?:^|\PL)` and `(?:\PL|$)`."
        raise invalid(f"{name}.value", problem)
    try:
        check_expression(expression_for(value_of(test, "field"), value_of(test, "op"), test.value))
    except ValueError as error:
        raise _bad_pattern(test, name, error) from None
    return pb.Condition(
        type=pb.CONDITION_TYPE_MATCH, field=test.field, op=test.op, value=test.value, negate=test.negate
    )


def _has_blind_boundary(regex: str) -> bool:
    return r"\b" in regex.replace(r"\\", "") and any(letter.isalpha() and not letter.isascii() for letter in regex)


def _bad_pattern(test: pb.Condition, name: str, error: ValueError) -> RecalldError:
    kind, cure = value_of(test, "op"), "Use RE2's syntax, which has no lookaround or backreference."
    if test.op == pb.CONDITION_OP_GLOB:
        cure = "Use gitignore's syntax."
    return invalid(f"{name}.value", f"is not a valid {kind}, {quoted(test.value)}: {str(error)[:200]}. {cure}")


class Trials:
    async def try_conditions(self, request: pb.TryConditionsRequest) -> pb.TryConditionsResponse:
        conditions = to_wire(checked_conditions(request.conditions, request.effect))
        matcher = Matcher([conditions, *({"tests": [test]} for test in conditions["tests"])])
        strings = [text for text in (request.input, request.path) if text]
        situation = Situation(
            cwd=request.cwd,
            branch=request.branch,
            model=request.model or None,
            prompt_results=matcher.prompt_results(request.prompt) if request.prompt else {},
            call=Call(request.tool, strings, [request.path] if request.path else []),
            repository=request.repository,
        )
        whole, *tests = (_VERDICTS[verdict] for verdict in matcher.verdicts(situation))
        return pb.TryConditionsResponse(verdict=whole, tests=tests)
