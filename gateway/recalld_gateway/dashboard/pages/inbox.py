"""What waits for a person: proposed rules, conflicts and unconfirmed voice atoms."""

from collections.abc import Awaitable

from recalld.errors import RecalldError
from recalld_gateway.dashboard.area import Area
from recalld_gateway.dashboard.forms import Action
from recalld_gateway.dashboard.pages.rules import global_rules_by_slug
from recalld_gateway.dashboard.visit import Json, Visit, together

_SHOWN = 10

area = Area(
    {
        "keep_fact": Action("ResolveConflict", "Conflict settled.", more=lambda _: {"outcome": "promoted"}),
        "retire_all": Action("ResolveConflict", "Those facts are retired.", more=lambda _: {"outcome": "retired_all"}),
        "correct_all": Action("ResolveConflict", "Conflict settled.", more=lambda _: {"outcome": "corrected"}),
        "confirm_atom": Action("ResolveVoiceAsk", "Added to your voice.", more=lambda _: {"outcome": "accepted"}),
        "decline_atom": Action("ResolveVoiceAsk", "Atom discarded.", more=lambda _: {"outcome": "declined"}),
    }
)


@area.page("inbox", "inbox.html")
async def inbox(visit: Visit) -> Json:
    return await together(
        proposed=_unless_down(_proposed(visit)),
        disputes=_unless_down(visit.page("ListConflicts", "conflicts", limit=_SHOWN)),
        guesses=_unless_down(visit.page("ListVoiceAtoms", "atoms", status="unverified", limit=_SHOWN)),
    )


async def _proposed(visit: Visit) -> Json:
    found = await visit.page("ReadRules", "rules", status="proposed", limit=_SHOWN)
    return found | {"global_rules": await global_rules_by_slug(visit) if found["rules"] else {}}


async def _unless_down(part: Awaitable[Json]) -> Json:
    """Each part comes from another service, and can be settled without the others."""
    try:
        return await part
    except RecalldError as error:
        if not error.transient:
            raise
        return {"is_down": True}
