"""Topics as a board, with their actions and events, and the runs of assets."""

from recalld_gateway.dashboard.area import Area
from recalld_gateway.dashboard.forms import Action
from recalld_gateway.dashboard.pages.memory import topics_of
from recalld_gateway.dashboard.visit import Json, Visit, together

_COLUMNS = ("open", "working_on", "blocked", "done")
_CARDS = 12

area = Area(
    {
        "create_topic": Action("CreateTopic", "Topic started.", "topics/{topic[id]}"),
        "update_topic": Action("UpdateTopic", "Saved."),
        "delete_topic": Action("DeleteTopic", "Deleted. What was filed under it stays.", "topics", erases=True),
        "log_action": Action("LogAction", "Action logged."),
        "update_action": Action("UpdateAction", "Saved."),
        "delete_action": Action("DeleteAction", "Deleted, with its events.", "actions", erases=True),
        "erase_event": Action("EraseEvent", "Event erased."),
        "erase_run": Action("EraseRun", "Run erased.", "runs"),
    }
)


@area.page("topics", "topics/board.html")
async def board(visit: Visit) -> Json:
    tags = list(visit.filters("tag").values())
    columns = {
        status: visit.page("ListTopics", f"{status}_cursor", status=status, tags=tags, limit=_CARDS)
        for status in _COLUMNS
    }
    return {"columns": await together(**columns)}


@area.page("topics/{id}", "topics/topic.html")
async def topic(visit: Visit) -> Json:
    return await together(
        got=visit.read("GetTopic", id=visit.id),
        facts=visit.read("ListFacts", topicId=[visit.id], limit=5),
        documents=visit.read("ListDocuments", topicId=[visit.id], limit=5),
    )


@area.page("actions", "topics/actions.html")
async def actions(visit: Visit) -> Json:
    return {"found": await visit.page("ListActions", **visit.filters("topicId"))}


@area.page("actions/{id}", "topics/action.html")
async def action(visit: Visit) -> Json:
    got = await visit.page("ListActions", id=visit.id)
    return {"got": got, "action": got["actions"][0], "topics": await topics_of(visit, got["actions"][0])}


@area.page("runs", "topics/runs.html")
async def runs(visit: Visit) -> Json:
    return {"found": await visit.page("ListRuns", **visit.filters("assetId"))}


@area.page("runs/{id}", "topics/run.html")
async def run(visit: Visit) -> Json:
    return {"got": await visit.page("GetRun", id=visit.id)}
