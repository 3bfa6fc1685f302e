"""Documents, read by their outline."""

from recalld_gateway.dashboard.area import Area
from recalld_gateway.dashboard.forms import Action
from recalld_gateway.dashboard.pages.memory import topics_of
from recalld_gateway.dashboard.visit import Json, Visit, together

area = Area(
    {
        "add_document": Action("AddDocument", "Document stored.", "knowledge/{document[id]}"),
        "update_document": Action("UpdateDocument", "Saved.", "knowledge/{document[id]}"),
        "move_document": Action("UpdateDocument", "Document moved.", "knowledge"),
        "erase_document": Action("EraseDocument", "Document erased.", "knowledge", erases=True),
    }
)


@area.page("knowledge", "knowledge/list.html")
async def documents(visit: Visit) -> Json:
    if visit.asked("q").strip():
        return {"found": await visit.page("Recall", query=visit.asked("q"), types=["knowledge"])}
    tags = list(visit.filters("tag").values())
    return {"found": await visit.page("ListDocuments", tags=tags, **visit.filters("topicId"))}


@area.page("knowledge/{id}", "knowledge/document.html")
async def document(visit: Visit) -> Json:
    loaded = await together(
        got=visit.read("GetDocument", id=visit.id),
        outline=visit.page("GetOutline", id=visit.id),
        shown=visit.read("GetChunks", id=visit.id, chunk=visit.asked("chunk") or 0),
    )
    return loaded | {"topics": await topics_of(visit, loaded["got"]["document"])}


@area.page("knowledge/{id}/edit", "knowledge/edit.html")
async def edit_document(visit: Visit) -> Json:
    return {"got": await visit.read("GetDocument", id=visit.id)}
