"""Rules: their editor, trying a call against them, and who approved what."""

from starlette.datastructures import QueryParams

from recalld.errors import RecalldError
from recalld_gateway.dashboard.area import Area
from recalld_gateway.dashboard.edits import merged
from recalld_gateway.dashboard.forms import Action, arguments_from, rows
from recalld_gateway.dashboard.visit import Json, Visit, rpc_named


def _conditions(form: QueryParams) -> Json:
    return {"conditions": {"mode": form.get("mode", ""), "tests": _sent_tests(form)}}


def _sent_tests(form: QueryParams) -> list[Json]:
    return [_test(**row) for row in rows(form, "test", "field", "op", "value") if row["value"]]


def _test(field: str, op: str, value: str) -> Json:
    if field == "text":
        return {"type": "text", "text": value}
    # It is spelled as a stored test is, so that the two can be compared.
    negated = {"negate": True} if op.startswith("!") else {}
    return {"type": "match", "field": field, "op": op.removeprefix("!"), "value": value} | negated


area = Area(
    {
        "create_rule": Action("CreateRule", "The rule is active.", "rules/{rule[id]}", _conditions),
        "update_rule": Action("UpdateRule", "Saved. Sessions will read it again.", "rules/{rule[id]}", _conditions),
        "approve_rule": Action("ResolveRuleAsk", "Rule approved.", more=lambda _: {"outcome": "accepted"}),
        "decline_rule": Action("ResolveRuleAsk", "Rule declined.", more=lambda _: {"outcome": "declined"}),
        "delete_rule": Action("DeleteRule", "Deleted. It no longer binds, and its history stays."),
        "erase_rule": Action("EraseRule", "Erased, with its history.", "rules", erases=True),
    }
)


@area.page("rules", "rules/list.html")
async def rules(visit: Visit) -> Json:
    return {"found": await visit.page("ReadRules", limit=50, **visit.filters("status"))}


@area.page("rules/new", "rules/new.html")
async def new_rule(visit: Visit) -> Json:
    return await _editor(visit, {})


@area.page("rules/{id}", "rules/rule.html")
async def rule(visit: Visit) -> Json:
    history = await visit.page("GetRuleHistory", id=visit.id, limit=20)
    stored = history["rule"]
    global_rules = await global_rules_by_slug(visit) if stored["status"] == "proposed" else {}
    return await _editor(visit, stored) | {"history": history, "global_rules": global_rules}


async def global_rules_by_slug(visit: Visit) -> dict[str, Json]:
    """The global rules in force here. Approving a profile's rule of the same slug sets one aside."""
    return {rule["slug"]: rule for rule in (await visit.read("ListBindingRules"))["rules"] if rule["global"]}


async def _editor(visit: Visit, stored: Json) -> Json:
    form = visit.visitor.form
    conditions = stored.get("conditions", {})
    tests = merged(form, "tests", _sent_tests(form), conditions.get("tests", []))
    context = {"rule": stored, "conditions": conditions, "tests": tests}
    if "mode" not in form:
        return context
    try:
        call = arguments_from(form, rpc_named("TryConditions"))
        return context | {"trial": await visit.read("TryConditions", **call | _conditions(form))}
    except RecalldError as error:
        return context | {"trial": {"error": error}}
