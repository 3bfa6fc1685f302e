"""Voice: groups, their atoms, registers, and what they resolve to."""

from starlette.datastructures import QueryParams

from recalld.errors import RecalldError
from recalld_gateway.dashboard.area import Area
from recalld_gateway.dashboard.edits import are_edited, is_edited, merged
from recalld_gateway.dashboard.forms import Action, names
from recalld_gateway.dashboard.visit import Json, Visit, together

_DIALS = ("direction", "audience", "act", "language", "situation", "model")
_GROUP = "voice/groups/{group[id]}"


def _scope(form: QueryParams) -> Json:
    if form.get("global") == "true":
        return {"profiles": None}
    # Narrowing a register takes the profiles in the form, edited or not.
    narrowed = {"profiles": names("profiles", form.get("profiles", ""))} if is_edited(form, "global") else {}
    return {"global": None} | narrowed


def _sent_exemplars(form: QueryParams) -> list[str]:
    return [text for text in form.getlist("exemplar") if text.strip()]


def _exemplars(form: QueryParams, group: Json) -> list[str]:
    return merged(form, "exemplars", _sent_exemplars(form), group.get("exemplars", []))


async def _edited_exemplars(visit: Visit) -> Json:
    form = visit.visitor.form
    if not are_edited(form, "exemplars", _sent_exemplars(form)):
        return {}
    return {"exemplars": _exemplars(form, (await visit.read("GetAtomGroup", group=form.get("group")))["group"])}


area = Area(
    {
        "add_group": Action("AddAtomGroup", "Group added.", _GROUP, lambda form: {"exemplars": _sent_exemplars(form)}),
        "update_group": Action("UpdateAtomGroup", "Saved.", _GROUP, reread=_edited_exemplars),
        "delete_group": Action("DeleteAtomGroup", "Group deleted.", "voice"),
        "add_atom": Action("AddVoiceAtom", "Atom added."),
        "update_atom": Action("UpdateVoiceAtom", "Saved."),
        "delete_atom": Action("DeleteVoiceAtom", "Atom deleted."),
        "add_register": Action("AddRegister", "Register added.", "voice/registers", _scope),
        "update_register": Action("UpdateRegister", "Saved.", "voice/registers", _scope),
        "delete_register": Action("DeleteRegister", "Register deleted.", "voice/registers"),
    }
)


@area.page("voice", "voice/groups.html")
async def groups(visit: Visit) -> Json:
    loaded = await together(found=visit.page("ListAtomGroups"), resolved=_resolved(visit))
    return loaded | {"exemplars": _sent_exemplars(visit.visitor.form)}


@area.page("voice/groups/{id}", "voice/group.html")
async def group(visit: Visit) -> Json:
    got = await visit.page("GetAtomGroup", group=visit.id)
    return {"got": got, "exemplars": _exemplars(visit.visitor.form, got["group"])}


@area.page("voice/registers", "voice/registers.html")
async def registers(visit: Visit) -> Json:
    return await together(found=visit.page("ListRegisters"), groups=visit.read("ListAtomGroups"))


@area.page("voice/registers/{id}", "voice/register.html")
async def register(visit: Visit) -> Json:
    return await together(got=visit.read("GetRegister", id=visit.id), groups=visit.read("ListAtomGroups"))


async def _resolved(visit: Visit) -> Json:
    """The voice for the dials in the query, or else for a reply in a chat."""
    is_set = "act" in visit.request.query_params
    dials = visit.filters(*_DIALS) if is_set else {"direction": "agent_to_user", "act": "chat_reply"}
    try:
        return await visit.page("GetResolvedVoice", "resolved", **{"model": "unknown"} | dials) | {"dials": dials}
    except RecalldError as error:
        return {"error": error, "dials": dials}
