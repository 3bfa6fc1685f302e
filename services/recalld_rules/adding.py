"""The tools that add a rule: propose_rule and create_rule."""

from recalld.errors import Code, RecalldError, quoted
from recalld.v1 import rules_pb2 as pb
from recalld_core.database import Transaction
from recalld_core.ids import new_id
from recalld_core.queries import Queries
from recalld_core.text import free_slug
from recalld_rules.approval import UnconfirmedError
from recalld_rules.change import Change, changed
from recalld_rules.conditions import checked_conditions
from recalld_rules.naming import default_slug, default_title
from recalld_rules.rows import checked_slug, columns_of, rule_of, text_key
from recalld_rules.store import Store

sql = Queries(__name__)

Request = pb.ProposeRuleRequest | pb.CreateRuleRequest


class Adding:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def propose_rule(self, request: pb.ProposeRuleRequest) -> pb.ProposeRuleResponse:
        draft, similar = _draft(request), await self._similar(request)
        async with self._store.change() as change:
            await _propose(change, *await _admit(change.tx, request, draft, similar))
        return pb.ProposeRuleResponse(rule=change.rule, indexed=change.indexed)

    async def create_rule(self, request: pb.CreateRuleRequest) -> pb.CreateRuleResponse:
        draft, similar, note = _draft(request), await self._similar(request), ""
        async with self._store.change(request.approval) as change:
            waiting, proposal = await _admit(change.tx, request, draft, similar)
            try:
                await change.save("created", None, changed(proposal, status=pb.RULE_STATUS_ACTIVE))
            except UnconfirmedError as error:
                await _propose(change, waiting, proposal)
                note = f"The rule is only proposed, and does not bind. {error.reason}"
        return pb.CreateRuleResponse(rule=change.rule, indexed=change.indexed, note=note, preview=change.preview)

    async def _similar(self, request: Request) -> dict[str, float]:
        return {} if request.force else await self._store.similar_to(request.text)


def _draft(request: Request) -> pb.Rule:
    return pb.Rule(
        id=new_id("rule"),
        slug=checked_slug(request.slug) if request.slug.strip() else "",
        title=request.title.strip() or default_title(request.text),
        text=request.text,
        status=pb.RULE_STATUS_PROPOSED,
        conditions=checked_conditions(request.conditions, request.effect),
        effect=request.effect or pb.RULE_EFFECT_INFORM,
        is_global=request.is_global,
        evidence=request.evidence,
        version=1,
    )


async def _admit(
    tx: Transaction, request: Request, draft: pb.Rule, similar: dict[str, float]
) -> tuple[pb.Rule | None, pb.Rule]:
    """The very same proposal if it is waiting already, and the draft with its slug."""
    waiting = None
    if not request.force:
        await _refuse_repeat(tx, draft, similar)
        if row := await tx.first(sql.same_proposal, **columns_of(draft) | {"title": request.title.strip()}):
            waiting = rule_of(row)
    return waiting, changed(draft, slug=draft.slug or await _free_slug(tx, draft))


async def _propose(change: Change, waiting: pb.Rule | None, proposal: pb.Rule) -> None:
    if waiting:
        change.rule = waiting
    else:
        await change.save("proposed", None, proposal)


async def _refuse_repeat(tx: Transaction, draft: pb.Rule, similar: dict[str, float]) -> None:
    if row := await tx.first(sql.most_alike, text_key=text_key(draft.text), ids=list(similar)):
        message = (
            f"The active rule {quoted(row['slug'])} says nearly the same, so nothing was written. Do not retry:"
            " ask the user whether to change that rule with update_rule, or to keep both with `force: true`."
        )
        raise RecalldError(
            Code.CONFLICT_SUGGESTED,
            message,
            rule={name: row[name] for name in ("id", "slug", "title")},
            similarity=1.0 if row["same_text"] else round(similar[row["id"]], 4),
        )


async def _free_slug(tx: Transaction, draft: pb.Rule) -> str:
    """A slug from the title. It is free wherever the rule applies, so that nothing is shadowed by chance."""
    stem = default_slug(draft.title)
    return free_slug(stem, set(await tx.column(sql.slugs_like, stem=stem, is_global=draft.is_global)))
