"""The links around a record, as a picture."""

from recalld_gateway.dashboard.area import Area
from recalld_gateway.dashboard.forms import Action
from recalld_gateway.dashboard.picture import draw
from recalld_gateway.dashboard.visit import Json, Visit

# More than this would not be legible.
_MOST_NODES = 30

area = Area({"link": Action("Link", "Linked."), "unlink": Action("Unlink", "Link removed.")})


@area.page("graph/{id}", "graph.html")
async def graph(visit: Visit) -> Json:
    around = await visit.read("Expand", id=visit.id, depth=visit.asked("depth") or 2, limit=_MOST_NODES)
    return {"around": around, "picture": draw(around["nodes"], around["edges"])}
