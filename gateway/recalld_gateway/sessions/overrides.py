"""A session's own choice of profile, which `/recalld:switch-profile` makes."""

import hashlib
from dataclasses import replace

from recalld.errors import Code, RecalldError
from recalld.v1.profiles_pb2 import SetSessionProfileRequest
from recalld_core.peers import Peers
from recalld_gateway.origin import Origin
from recalld_gateway.sessions.events import Event
from recalld_gateway.sessions.wording import as_json, listed, plain

COMMAND = "recalld:switch-profile"


def wanted_profile(event: Event) -> str | None:
    """The name that the user gave the command, "" for none, and None if this event is not that command."""
    words = event.prompt[:200].split(maxsplit=1)
    typed_in_full = words[:1] == [f"/{COMMAND}"]
    if event.name == "UserPromptSubmit" and typed_in_full:
        return "".join(filter(str.isprintable, "".join(words[1:]))).strip()
    # A short form shows which command it is only once it is expanded.
    if event.name == "UserPromptExpansion" and event.command == COMMAND and not typed_in_full:
        return event.command_arguments
    return None


async def switch(peers: Peers, origin: Origin, name: str) -> str:
    """Set the override, and say how it went."""
    request = SetSessionProfileRequest(session_keys=origin.session_keys, profile=name.strip("\"'"))
    try:
        chosen = await peers.profiles.SetSessionProfile(request)
    except RecalldError as error:
        if error.code != Code.PROFILE_NOT_FOUND:
            raise
        names = listed(error.details["profiles"], 400) or "none yet"
        return f"recalld: there is no profile {as_json(plain(name))}, so nothing changed. The profiles: {names}."
    if not chosen.profile:
        return "recalld: this session now uses its folder's profile."
    return f"recalld: this session now uses the profile {as_json(chosen.profile)}."


async def carry_over(peers: Peers, origin: Origin, cause: str) -> None:
    """At a session's start, make its id and its client's process agree on the override.

    `/clear` and a fork give a new id, which takes the process's choice. Otherwise the session's own counts,
    so that a process whose number was used before inherits nothing.
    """
    if origin.session_aliases:
        await _copy_choice(peers, origin if cause in ("clear", "fork") else replace(origin, session_aliases=()), origin)
    elif cause == "clear":
        left = _left_in_folder(origin)
        await _copy_choice(peers, left, origin)
        await peers.profiles.SetSessionProfile(SetSessionProfileRequest(session_keys=left.session_keys))


async def hand_over(peers: Peers, origin: Origin, cause: str) -> None:
    """Where the client's process is not known, a cleared session leaves its choice for the next in its folder."""
    if cause == "clear" and not origin.session_aliases:
        await _copy_choice(peers, origin, _left_in_folder(origin))


def _left_in_folder(origin: Origin) -> Origin:
    folder = hashlib.sha256(origin.place.folder.encode()).hexdigest()
    return replace(origin, caller=replace(origin.caller, session_id=f"cleared:{folder}"))


async def _copy_choice(peers: Peers, source: Origin, target: Origin) -> None:
    found = await source.resolve(peers)
    request = SetSessionProfileRequest(session_keys=target.session_keys, profile=found.id if found.by_session else "")
    await peers.profiles.SetSessionProfile(request)
