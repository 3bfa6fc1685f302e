"""The key-value store. Names may hold any character, so they go in the query."""

import math
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from recalld.errors import Code, RecalldError
from recalld_core.json_text import parse_json
from recalld_gateway.dashboard.area import Area
from recalld_gateway.dashboard.display import json_text
from recalld_gateway.dashboard.edits import is_edited
from recalld_gateway.dashboard.forms import Action, outgrown
from recalld_gateway.dashboard.visit import Json, Visit


async def _stored(visit: Visit, names: Mapping[str, str]) -> Json:
    got = await visit.page("GetValue", namespace=names.get("namespace"), key=names.get("key"))
    if not got["found"]:
        raise RecalldError(Code.NOT_FOUND, "There is no such value. It may have expired.")
    return got


def _seconds_left(got: Json) -> int | None:
    if "expiresAt" not in got:
        return None
    left: timedelta = got["expiresAt"].replace(tzinfo=UTC) - datetime.now(UTC)
    return max(1, math.ceil(left.total_seconds()))


async def _left_alone(visit: Visit) -> Json:
    """Saving sets both the value and its expiry anew."""
    form = visit.visitor.form
    got = await _stored(visit, form)
    kept: Json = {} if is_edited(form, "ttlSeconds") else {"ttlSeconds": _seconds_left(got)}
    if is_edited(form, "value"):
        return kept
    if "value" not in got:
        raise outgrown()
    return kept | {"value": parse_json("value", json_text(got["value"]))}


area = Area(
    {
        "set_value": Action("SetValue", "Value stored."),
        "update_value": Action("SetValue", "Saved.", reread=_left_alone),
        "delete_value": Action("DeleteValue", "Value deleted.", "kv"),
    }
)


@area.page("kv", "kv/list.html")
async def entries(visit: Visit) -> Json:
    spaces = await visit.page("ListNamespaces", "namespaces")
    namespace = visit.asked("namespace") or next((space["name"] for space in spaces["namespaces"]), "")
    found = await visit.page("ListValues", namespace=namespace, prefix=visit.asked("prefix")) if namespace else {}
    return {"spaces": spaces, "space": namespace, "found": found}


@area.page("kv/entry", "kv/entry.html")
async def entry(visit: Visit) -> Json:
    got = await _stored(visit, visit.request.query_params)
    return {"got": got, "seconds_left": _seconds_left(got)}
