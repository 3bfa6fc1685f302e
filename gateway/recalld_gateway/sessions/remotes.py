"""A repository whose remote changes loses its automatic route. Its running sessions keep their profile."""

import shlex

from recalld.v1.profiles_pb2 import ResolveProfileResponse, SetSessionProfileRequest
from recalld_core.peers import Peers
from recalld_gateway.origin import Origin
from recalld_gateway.sessions.state import Context, SessionStore
from recalld_gateway.sessions.wording import as_json, listed


async def settle_profile(
    peers: Peers, store: SessionStore, origin: Origin, found: ResolveProfileResponse, context: Context
) -> tuple[ResolveProfileResponse, str]:
    """The session's profile, given the one just found for it, and what its user must be told."""
    # Without a record of the session, the warning would come with every event.
    if not context.token:
        return found, ""
    earlier, warning = context.session.get("routed", ""), ""
    if earlier in found.displaced and earlier != found.name:
        request = SetSessionProfileRequest(session_keys=origin.session_keys, profile=earlier)
        await peers.profiles.SetSessionProfile(request)
        found = await origin.resolve(peers)
        warning = (
            f"recalld: this repository's remote has changed. This session keeps the profile {as_json(earlier)},"
            f" but new ones will lack its memories and rules. {_cure(origin, earlier)}"
        )
    elif found.displaced and not found.id and "toldOfRemote" not in context.session:
        warning = (
            "recalld: this folder starts with no memories or rules of its own. Those kept for its path"
            f" ({listed(found.displaced, 400)}) belong to another git remote. {_cure(origin, found.displaced[0])}"
        )
    routed = "" if found.by_session else found.name
    if warning or routed != earlier:
        await store.update_session(context.session_id, {"routed": routed, "toldOfRemote": "yes" if warning else ""})
    return found, warning


def _cure(origin: Origin, profile: str) -> str:
    arguments = as_json({"profile": profile, "dir": origin.place.repository or origin.place.folder})
    return f"If it is the same project, run: recalld call set_dir_profile {shlex.quote(arguments)}"
