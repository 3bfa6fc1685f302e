"""Skills, commands and subagents."""

from starlette.datastructures import QueryParams

from recalld_gateway.dashboard.area import Area
from recalld_gateway.dashboard.edits import are_edited, merged
from recalld_gateway.dashboard.forms import Action, outgrown, rows
from recalld_gateway.dashboard.visit import Json, Visit


def _sent_files(form: QueryParams) -> list[dict[str, str]]:
    return [file for file in rows(form, "file", "path", "content") if any(file.values())]


def _files(form: QueryParams, asset: Json) -> list[dict[str, str]]:
    sent = _sent_files(form)
    files = merged(form, "files", sent, asset.get("files", []))
    # Where both changed one file, the person's stands.
    written = {file["path"] for file in files if file in sent}
    return [file for file in files if file in sent or file["path"] not in written]


async def _edited_files(visit: Visit) -> Json:
    form = visit.visitor.form
    if not are_edited(form, "files", _sent_files(form)):
        return {}
    got = await visit.read("GetAsset", id=form.get("id"))
    if got.get("nextCursor"):
        raise outgrown()
    return {"files": _files(form, got["asset"])}


area = Area(
    {
        "add_asset": Action(
            "AddAsset", "Added. New sessions get it.", "assets/{asset[id]}", lambda form: {"files": _sent_files(form)}
        ),
        "update_asset": Action(
            "UpdateAsset", "Saved. New sessions get it.", "assets/{asset[id]}", reread=_edited_files
        ),
        "delete_asset": Action("DeleteAsset", "Deleted. Its runs stay.", "assets", erases=True),
    }
)


@area.page("assets", "assets/list.html")
async def assets(visit: Visit) -> Json:
    return {"found": await visit.page("ListAssets"), "files": _sent_files(visit.visitor.form)}


@area.page("assets/{id}", "assets/asset.html")
async def asset(visit: Visit) -> Json:
    got = await visit.page("GetAsset", id=visit.id)
    return {"got": got, "files": _files(visit.visitor.form, got["asset"])}
