"""Facts: finding them, correcting them, and their history."""

from recalld.v1.topics_pb2 import FindTopicsRequest
from recalld_core.wire import to_wire
from recalld_gateway.dashboard.area import Area
from recalld_gateway.dashboard.forms import Action
from recalld_gateway.dashboard.visit import Json, Visit, together

area = Area(
    {
        "add_fact": Action("AddFact", "Remembered.", "memory/{fact[id]}"),
        "add_trait": Action("AddFact", "Trait added."),
        "update_fact": Action("UpdateFact", "Saved.", "memory/{fact[id]}"),
        "retire_facts": Action("DeleteFact", "Retired. You can restore from the Retired filter.", in_bulk=True),
        "restore_facts": Action("RestoreFact", "Restored.", in_bulk=True),
        "erase_fact": Action("EraseFact", "Erased, with its history.", "memory", erases=True),
    }
)


@area.page("memory", "memory/list.html")
async def facts(visit: Visit) -> Json:
    filters = visit.filters("kind", "subject", "topicId") | {"tags": list(visit.filters("tag").values())}
    # The index holds active facts alone.
    searching = bool(visit.asked("q").strip()) and visit.asked("state") in ("", "active")
    if searching:
        found = visit.page("SearchFacts", query=visit.asked("q"), limit=25, **filters)
    elif visit.asked("state") == "expired":
        found = visit.page("ListFacts", hidden={"expired": True}, **filters, **visit.filters("status"))
    else:
        found = visit.page("ListFacts", **filters, **visit.filters("state", "status"))
    context = await together(found=found, tags=visit.read("ListTags", limit=200))
    listed = context["found"]["hits" if searching else "facts"]
    # A search has no filter on status, and its hits name only a status other than verified.
    shown = [fact for fact in listed if visit.asked("status") in ("", fact.get("status", "verified"))]
    return context | {"facts": shown, "searching": searching}


@area.page("memory/{id}", "memory/fact.html")
async def fact(visit: Visit) -> Json:
    got = await visit.page("GetFact", id=visit.id)
    return {"got": got, "fact": got["fact"], "topics": await topics_of(visit, got["fact"])}


async def topics_of(visit: Visit, record: Json) -> list[Json]:
    """The `topicId` and `title` of each topic that a record is filed under."""
    if not record["topicIds"]:
        return []
    found = await visit.runtime.peers.topics.FindTopics(FindTopicsRequest(references=record["topicIds"]))
    return [to_wire(topic) for topic in found.topics.values()]
