"""Live sessions and what they have read, and the notice that a prompt would get."""

from recalld.errors import Code, RecalldError
from recalld_gateway.dashboard.area import Area
from recalld_gateway.dashboard.visit import Json, Visit
from recalld_gateway.sessions.overview import Reader, live_sessions, preview_notice

area = Area()


@area.page("sessions", "sessions/list.html")
async def sessions(visit: Visit) -> Json:
    context: Json = {"sessions": await live_sessions(visit.hooks)}
    if "prompt" in (form := visit.visitor.form):
        context["notice"] = await preview_notice(
            visit.hooks, form["prompt"], model=form.get("model", ""), branch=form.get("branch", "")
        )
    return context


@area.page("sessions/live", "sessions/session.html")
async def session(visit: Visit) -> Json:
    for live in await live_sessions(visit.hooks):
        if live.id == visit.asked("id"):
            return {
                "session": live,
                "binding": await visit.page("ReadRules", limit=50),
                "voices": [await _voices(visit, reader, live.model or "unknown") for reader in live.readers],
            }
    raise RecalldError(Code.NOT_FOUND, "This session has ended.")


async def _voices(visit: Visit, reader: Reader, model: str) -> list[tuple[dict[str, str], bool]]:
    """Each set of dials that was fetched, and whether that voice is still the current one."""
    return [(dials, version == await _version_now(visit, dials | {"model": model})) for dials, version in reader.voices]


async def _version_now(visit: Visit, dials: Json) -> str:
    try:
        return str((await visit.read("GetResolvedVoice", **dials))["version"])
    except RecalldError as error:
        if error.code != Code.CONTACT_NOT_FOUND:
            raise
        return ""
