"""Reading rules: for agents, for the gateway's hooks, for the dashboard and for the graph."""

from recalld.errors import too_large
from recalld.v1 import records_pb2
from recalld.v1 import rules_pb2 as pb
from recalld_core.database import Row
from recalld_core.messages import from_row, value_of
from recalld_core.paging import MAX_LIMIT, NEWEST, Page
from recalld_core.queries import Queries
from recalld_core.text import one_line
from recalld_core.wire import dumps
from recalld_rules.rows import find_rule, lookup_rules, rule_of
from recalld_rules.store import Store

sql = Queries(__name__)

# What a result has room for, beside the longest rule.
_MAX_MISSING_CHARACTERS = 10_000


class Reading:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._db = store.db

    async def read_rules(self, request: pb.ReadRulesRequest) -> pb.ReadRulesResponse:
        # An agent must have all of its rules, so only the size of a result ends a page.
        page = Page(request, start=0, default_limit=MAX_LIMIT)
        missing: list[str] = []
        if references := [*request.ids, *request.slugs]:
            rows, missing = await self._named(references, page)
        else:
            status = value_of(request, "status") or "active"
            query = sql.list_binding if status == "active" and not request.with_shadowed else sql.list
            rows = await self._db.all(query, status=status, after=page.after, limit=page.size)
        rules, cursor = page.fill(
            [rule_of(row) for row in rows], [row["seq"] for row in rows], beside=pb.ReadRulesResponse(missing=missing)
        )
        return pb.ReadRulesResponse(rules=rules, missing=missing, next_cursor=cursor)

    async def list_binding_rules(self, request: pb.ListBindingRulesRequest) -> pb.ListBindingRulesResponse:
        rows = await self._db.all(sql.binding_unless_known, known=request.known_digest)
        digest = rows[0]["digest"]
        rows = [row for row in rows if row["id"]]
        return pb.ListBindingRulesResponse(
            digest=digest, unchanged=digest == request.known_digest, rules=map(rule_of, rows), guards=_guards(rows)
        )

    async def list_guards(self, request: pb.ListGuardsRequest) -> pb.ListGuardsResponse:
        return _guards(await self._db.all(sql.binding_in_brief))

    async def find_proposals(self, request: pb.FindProposalsRequest) -> pb.FindProposalsResponse:
        # Most prompts come while nothing is proposed, and those need no search.
        if not request.prompt.strip() or not await self._db.first(sql.list, status="proposed", after=0, limit=1):
            return pb.FindProposalsResponse()
        ids = list(await self._store.proposals_for(request.prompt))
        return pb.FindProposalsResponse(rules=map(rule_of, await self._db.all(sql.proposals, ids=ids) if ids else []))

    async def get_rule_history(self, request: pb.GetRuleHistoryRequest) -> pb.GetRuleHistoryResponse:
        page = Page(request, start=NEWEST)
        rule = await find_rule(self._db, request.id, with_deleted=True)
        rows = await self._db.all(sql.history, id=rule.id, after=page.after, limit=page.size)
        changes = [
            from_row(pb.RuleChange, row, rule=rule_of(row, id=rule.id, is_global=row["is_global"])) for row in rows
        ]
        shown, cursor = page.fill(changes, [row["number"] for row in rows])
        return pb.GetRuleHistoryResponse(rule=rule, changes=shown, next_cursor=cursor)

    async def describe_records(
        self, request: records_pb2.DescribeRecordsRequest
    ) -> records_pb2.DescribeRecordsResponse:
        records = [
            records_pb2.RecordSummary(id=row["id"], type="rule", summary=one_line(row["title"]), reference=reference)
            for reference, row in (await lookup_rules(self._db, request.references)).items()
            if row["status"] != "declined"
        ]
        return records_pb2.DescribeRecordsResponse(records=records)

    async def _named(self, references: list[str], page: Page[int]) -> tuple[list[Row], list[str]]:
        found = await lookup_rules(self._db, references)
        rows = list(found.values())
        # A proposal here must not hide the global rule of its slug, which still binds.
        if proposed := [reference for reference, row in found.items() if row["status"] == "proposed"]:
            rows += (await lookup_rules(self._db, proposed, active_first=True)).values()
        missing = [reference for reference in dict.fromkeys(references) if reference not in found]
        if len(dumps(missing)) > _MAX_MISSING_CHARACTERS:
            raise too_large("ids", _MAX_MISSING_CHARACTERS, "characters of ids and slugs that name no rule")
        by_position = {row["seq"]: row for row in rows if row["seq"] > page.after}
        return [by_position[position] for position in sorted(by_position)], missing


def _guards(binding: list[Row]) -> pb.ListGuardsResponse:
    """What goes into the hooks' copy."""
    return pb.ListGuardsResponse(
        rules=[rule_of(row) for row in binding if row["effect"] != "inform"],
        own_slugs=[row["slug"] for row in binding if row["profile_id"]],
    )
