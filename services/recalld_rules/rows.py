"""Between rules and their rows, and finding a rule by its id or slug."""

import hashlib
from collections.abc import Iterable
from typing import Any

from recalld.errors import invalid, not_found
from recalld.v1 import rules_pb2 as pb
from recalld_core.contract import limit_of
from recalld_core.database import Querier, Row
from recalld_core.ids import normal_id
from recalld_core.messages import from_row, value_of
from recalld_core.queries import Queries
from recalld_core.text import caseless, slugify
from recalld_core.wire import to_wire

sql = Queries(__name__)

MAX_SLUG = limit_of(pb.CreateRuleRequest, "slug")


def rule_of(row: Row | dict[str, Any], **others: Any) -> pb.Rule:
    tests = [from_row(pb.Condition, test) for test in row["conditions"]["tests"]]
    conditions = from_row(pb.Conditions, row["conditions"], tests=tests)
    return from_row(pb.Rule, row, **{"conditions": conditions, "is_global": row.get("profile_id") is None, **others})


def columns_of(rule: pb.Rule) -> dict[str, Any]:
    plain = ("id", "slug", "title", "text", "status", "effect", "evidence", "is_global", "confirmation", "version")
    columns = {name: value_of(rule, name) for name in plain}
    return columns | {"conditions": to_wire(rule.conditions), "text_key": text_key(rule.text)}


def text_key(text: str) -> str:
    return hashlib.sha256(caseless(text).encode()).hexdigest()


def checked_slug(given: str) -> str:
    if slug := slugify(given, MAX_SLUG):
        return slug
    raise invalid("slug", "must hold a letter or a digit.")


async def lookup_rules(
    db: Querier, references: Iterable[str], *, with_deleted: bool = False, active_first: bool = False
) -> dict[str, Row]:
    """The rule that each id or slug names in the caller's profile, for those that name one."""
    names = list(dict.fromkeys(references))
    ids, slugs = [normal_id(name) for name in names], [slugify(name, MAX_SLUG) for name in names]
    rows = await db.all(sql.named, ids=ids, slugs=slugs, with_deleted=with_deleted, active_first=active_first)
    return {names[row["position"] - 1]: row for row in rows}


async def find_rule(db: Querier, reference: str, *, with_deleted: bool = False) -> pb.Rule:
    found = await lookup_rules(db, [reference], with_deleted=with_deleted)
    if not found:
        raise not_found("rule", reference, "read_rules")
    return rule_of(found[reference])
