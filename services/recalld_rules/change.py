"""One change to one rule: its checks, its approval and its line in the history."""

from typing import Any

from recalld.errors import Code, RecalldError, quoted, too_large
from recalld.v1 import rules_pb2 as pb
from recalld_core.caller import caller
from recalld_core.database import Transaction
from recalld_core.queries import Queries
from recalld_core.wire import to_json
from recalld_rules.approval import check_shown, confirmation_of
from recalld_rules.rows import columns_of, rule_of

sql = Queries(__name__)

# With its conditions and evidence, a rule must fit in one result.
MAX_RULE_CHARACTERS = 28_000


def changed(rule: pb.Rule, **values: Any) -> pb.Rule:
    return pb.Rule(**{field.name: value for field, value in rule.ListFields()} | values)


class Change:
    def __init__(self, tx: Transaction, approval: pb.Approval) -> None:
        self.tx = tx
        self._approval = approval
        # The rules that the index must hear of.
        self.ids: list[str] = []
        # The outcome: the rule as it now is, or the change that waits for a person.
        self.rule: pb.Rule | None = None
        self.preview: pb.RulePreview | None = None
        self.indexed = True

    async def save(self, kind: str, before: pb.Rule | None, after: pb.Rule) -> None:
        """Write a rule. If it binds, before or after, that takes a person, who is asked only once all else is sound."""
        if before:
            check_shown(self._approval, before)
        if len(to_json(after)) > MAX_RULE_CHARACTERS:
            raise too_large("text", MAX_RULE_CHARACTERS, "characters of JSON, with the conditions and evidence")
        await self._refuse_taken_slug(after)

        binds = any(rule and rule.status == pb.RULE_STATUS_ACTIVE for rule in (before, after))
        if binds and self._approval.stage in (pb.APPROVAL_STAGE_UNASKED, pb.APPROVAL_STAGE_PREVIEW):
            self.preview = pb.RulePreview(before=before, after=after, shadowed=await self._shadowed_by(after))
        elif self._approval.stage != pb.APPROVAL_STAGE_PREVIEW:
            confirmation = await confirmation_of(self.tx, self._approval) if binds else pb.CONFIRMATION_UNSPECIFIED
            await self._write(kind, changed(after, confirmation=confirmation))

    async def _write(self, kind: str, rule: pb.Rule) -> None:
        someone = caller()
        row = await self.tx.one(
            sql.save,
            **columns_of(rule),
            kind=kind,
            key_name=someone.key_name,
            surface=someone.surface,
            shown_version=self._approval.shown_version,
        )
        self.rule = rule_of(row)
        self.ids.append(rule.id)

    async def erase(self, rule: pb.Rule) -> None:
        if rule.status == pb.RULE_STATUS_ACTIVE:
            await confirmation_of(self.tx, self._approval)
        await self.tx.run(sql.erase, id=rule.id)
        self.ids.append(rule.id)

    async def _refuse_taken_slug(self, rule: pb.Rule) -> None:
        if rule.status not in (pb.RULE_STATUS_PROPOSED, pb.RULE_STATUS_ACTIVE):
            return
        if holder := await self.tx.first(sql.slug_holder, id=rule.id, slug=rule.slug, is_global=rule.is_global):
            cure = "settle it with resolve_rule_ask" if holder["status"] == "proposed" else "change it with update_rule"
            message = (
                f"The {holder['status']} rule {holder['id']} has the slug {quoted(rule.slug)}."
                f" Choose another `slug`, or {cure}."
            )
            raise RecalldError(Code.ALREADY_EXISTS, message, id=holder["id"])

    async def _shadowed_by(self, rule: pb.Rule) -> pb.Rule | None:
        if rule.is_global or rule.status != pb.RULE_STATUS_ACTIVE:
            return None
        holder = await self.tx.first(sql.slug_holder, id=rule.id, slug=rule.slug, is_global=True)
        return rule_of(holder) if holder and holder["status"] == "active" else None
