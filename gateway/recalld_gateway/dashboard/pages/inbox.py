"""What waits for a person: proposed rules, conflicts and unconfirmed voice atoms."""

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
    waiting = await together(
        proposed=visit.page("ReadRules", "rules", status="proposed", limit=_SHOWN),
        disputes=visit.page("ListConflicts", "conflicts", limit=_SHOWN),
        guesses=visit.page("ListVoiceAtoms", "atoms", status="unverified", limit=_SHOWN),
    )
    return waiting | {"global_rules": await global_rules_by_slug(visit) if waiting["proposed"]["rules"] else {}}
