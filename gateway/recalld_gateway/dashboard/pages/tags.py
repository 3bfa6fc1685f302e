"""Tags."""

from recalld_gateway.dashboard.area import Area
from recalld_gateway.dashboard.forms import Action
from recalld_gateway.dashboard.visit import Json, Visit

area = Area(
    {
        "create_tag": Action("CreateTag", "Tag added."),
        "update_tag": Action("UpdateTag", "Saved, on every record."),
        "delete_tag": Action("DeleteTag", "Taken off every record."),
    }
)


@area.page("tags", "tags.html")
async def tags(visit: Visit) -> Json:
    return {"found": await visit.page("ListTags")}
