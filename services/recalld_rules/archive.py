"""What an export holds of rules, and how an import joins what is here."""

from typing import Any

from recalld.errors import invalid
from recalld.v1.rules_pb2 import CreateRuleRequest
from recalld_core.queries import Queries
from recalld_core.transfer.archive import Archive, Table
from recalld_core.validation import validate
from recalld_core.wire import to_wire
from recalld_rules.conditions import checked_conditions
from recalld_rules.rows import checked_slug, rule_of, text_key

sql = Queries(__name__)


def _check_rule(row: dict[str, Any]) -> dict[str, Any]:
    """A rule's conditions run before every tool call, so they are checked as when it is written."""
    rule = rule_of({name: row[name] for name in ("conditions", "effect")})
    if row["conditions"].get("mode") not in ("all", "any"):
        raise invalid("conditions.mode", "must be one of: all, any.")
    validate(rule.conditions)
    conditions = to_wire(checked_conditions(rule.conditions, rule.effect))
    return {"conditions": conditions, "slug": checked_slug(row["slug"]), "text_key": text_key(row["text"])}


def _check_change(row: dict[str, Any]) -> dict[str, Any]:
    return {"conditions": to_wire(rule_of({"conditions": row["conditions"]}).conditions)}


ARCHIVE = Archive(
    tables=[
        Table(
            "rules",
            "rule",
            same="old.profile_id IS NOT DISTINCT FROM new.profile_id"
            " AND old.status IN ('proposed', 'active') AND new.status IN ('proposed', 'active')"
            " AND (old.text_key, old.conditions, old.effect) = (new.text_key, new.conditions, new.effect)",
            check=_check_rule,
            tasks=["index"],
            queued="status IN ('proposed', 'active')",
            written_by=CreateRuleRequest,
        ),
        Table("rule_changes", parent=("rule_id", "rules"), check=_check_change, written_by=CreateRuleRequest),
        # An account that has a setting keeps it.
        Table("approval_settings", in_profile="false"),
    ],
    lock="rules",
    after=[sql.withhold_approval],
)
