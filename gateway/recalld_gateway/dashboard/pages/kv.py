"""The key-value store. Names may hold any character, so they go in the query."""

import math
from datetime import UTC, datetime

from recalld.errors import Code, RecalldError
from recalld_gateway.dashboard.area import Area
from recalld_gateway.dashboard.forms import Action
from recalld_gateway.dashboard.visit import Json, Visit

area = Area(
    {
        "set_value": Action("SetValue", "Value stored."),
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
    got = await visit.page("GetValue", namespace=visit.asked("namespace"), key=visit.asked("key"))
    if not got["found"]:
        raise RecalldError(Code.NOT_FOUND, "There is no such value. It may have expired.")
    # Saving sets the expiry anew, so the form starts with what is left of it.
    left = got["expiresAt"].replace(tzinfo=UTC) - datetime.now(UTC) if "expiresAt" in got else None
    return {"got": got, "seconds_left": math.ceil(left.total_seconds()) if left else ""}
