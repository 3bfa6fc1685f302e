"""Skills, commands and subagents."""

from starlette.datastructures import QueryParams

from recalld_gateway.dashboard.area import Area
from recalld_gateway.dashboard.display import files_fingerprint
from recalld_gateway.dashboard.forms import Action, rows
from recalld_gateway.dashboard.visit import Json, Visit


def _files(form: QueryParams) -> Json:
    if "file.path" not in form:
        return {}
    return {"files": [file for file in rows(form, "file", "path", "content") if any(file.values())]}


def _edited_files(form: QueryParams) -> Json:
    sent = _files(form)
    return {} if form.get("files.shown") == files_fingerprint(sent.get("files", [])) else sent


area = Area(
    {
        "add_asset": Action("AddAsset", "Added. New sessions get it.", "assets/{asset[id]}", _files),
        "update_asset": Action("UpdateAsset", "Saved. New sessions get it.", "assets/{asset[id]}", _edited_files),
        "delete_asset": Action("DeleteAsset", "Deleted. Its runs stay.", "assets", erases=True),
    }
)


@area.page("assets", "assets/list.html")
async def assets(visit: Visit) -> Json:
    return {"found": await visit.page("ListAssets"), "sent": _files(visit.visitor.form)}


@area.page("assets/{id}", "assets/asset.html")
async def asset(visit: Visit) -> Json:
    return {"got": await visit.page("GetAsset", id=visit.id), "sent": _files(visit.visitor.form)}
