"""The tools that change a rule: update, accept or decline, delete and erase."""

from recalld.errors import invalid
from recalld.v1 import rules_pb2 as pb
from recalld_core.messages import updates, value_of
from recalld_rules.change import changed
from recalld_rules.conditions import checked_conditions
from recalld_rules.naming import default_title
from recalld_rules.rows import checked_slug, find_rule
from recalld_rules.store import Store

_OUTCOME_STATUSES = {pb.RULE_OUTCOME_ACCEPTED: pb.RULE_STATUS_ACTIVE, pb.RULE_OUTCOME_DECLINED: pb.RULE_STATUS_DECLINED}
_CURES = {
    pb.RULE_STATUS_ACTIVE: "To end it, use delete_rule.",
    pb.RULE_STATUS_DECLINED: "If the user wants it after all, use create_rule.",
}


class Editing:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def update_rule(self, request: pb.UpdateRuleRequest) -> pb.UpdateRuleResponse:
        async with self._store.change(request.approval) as change:
            change.rule = before = await find_rule(change.tx, request.id)
            if (after := _edited(before, request)) != before:
                await change.save("updated", before, changed(after, version=before.version + 1))
        return pb.UpdateRuleResponse(rule=change.rule, indexed=change.indexed, preview=change.preview)

    async def resolve_rule_ask(self, request: pb.ResolveRuleAskRequest) -> pb.ResolveRuleAskResponse:
        async with self._store.change(request.approval) as change:
            change.rule = before = await find_rule(change.tx, request.id)
            if (status := _OUTCOME_STATUSES.get(request.outcome, before.status)) != before.status:
                if before.status != pb.RULE_STATUS_PROPOSED:
                    problem = f"names a rule that is {value_of(before, 'status')}, not proposed."
                    raise invalid("id", f"{problem} {_CURES[before.status]}")
                await change.save(value_of(request, "outcome"), before, changed(before, status=status))
        return pb.ResolveRuleAskResponse(rule=change.rule, indexed=change.indexed, preview=change.preview)

    async def delete_rule(self, request: pb.DeleteRuleRequest) -> pb.DeleteRuleResponse:
        async with self._store.change(request.approval) as change:
            before = await find_rule(change.tx, request.id)
            await change.save("deleted", before, changed(before, status=pb.RULE_STATUS_DELETED))
        return pb.DeleteRuleResponse(rule=change.rule, indexed=change.indexed, preview=change.preview)

    async def erase_rule(self, request: pb.EraseRuleRequest) -> pb.EraseRuleResponse:
        async with self._store.change() as change:
            await change.erase(await find_rule(change.tx, request.id, with_deleted=True))
        return pb.EraseRuleResponse(indexed=change.indexed)


def _edited(rule: pb.Rule, request: pb.UpdateRuleRequest) -> pb.Rule:
    given = updates(request, "text", "title", "slug", "conditions", "is_global", "evidence")
    if "text" in given and rule.title == default_title(rule.text):
        # Left as it was, the title would go on saying the old rule.
        given.setdefault("title", default_title(given["text"]))
    if "slug" in given:
        given["slug"] = checked_slug(given["slug"])
    if "conditions" in request.update_mask.paths:
        given["conditions"] = request.conditions
    given["effect"] = request.effect if updates(request, "effect") else rule.effect
    given["conditions"] = checked_conditions(given.get("conditions", rule.conditions), given["effect"])
    return changed(rule, **given)
