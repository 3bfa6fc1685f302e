"""Where a call comes from: its key, its way in, and what the user's machine says of the session."""

from dataclasses import dataclass, field, replace
from typing import Any

from recalld.errors import invalid
from recalld.v1.place_pb2 import Place
from recalld.v1.profiles_pb2 import ResolveProfileRequest
from recalld_core.caller import Caller, acting_as
from recalld_core.peers import Peers

_SURFACES = ("mcp", "plugin", "cli")
_MAX_SESSION_ID = 200


@dataclass(frozen=True, kw_only=True, slots=True)
class Origin:
    # With the account, surface and session, and no profile yet.
    caller: Caller
    place: Place = field(default_factory=Place)
    # RECALLD_PROFILE on the user's machine.
    fallback_profile: str = ""
    # Further keys that the session's choice of profile may be kept under.
    session_aliases: tuple[str, ...] = ()

    @classmethod
    def reported(cls, owner: Caller, report: Any) -> "Origin":
        """Read the `origin` object that the bridge and the command line send."""
        try:
            surface, session, profile = report["surface"], report.get("session", ""), report.get("profile", "")
            if surface in _SURFACES and session.isprintable() and profile.isprintable():
                someone = replace(owner, surface=surface, session_id=session[:_MAX_SESSION_ID])
                return cls(caller=someone, place=Place(**report.get("place", {})), fallback_profile=profile)
        except (AttributeError, KeyError, TypeError, ValueError):
            pass
        raise invalid("origin", "is not what this server expects. Use the same release of recalld on both sides.")

    async def in_profile(self, peers: Peers, name: str = "", *, create: bool = False) -> Caller:
        """The caller, in the profile that is named or else the one that this origin leads to."""
        request = ResolveProfileRequest(
            name=name,
            session_keys=filter(None, (self.caller.session_id, *self.session_aliases)),
            fallback_name=self.fallback_profile,
            place=self.place,
            create=create,
        )
        with acting_as(self.caller):
            profile = await peers.profiles.ResolveProfile(request)
        return replace(self.caller, profile_id=profile.id, profile_name=profile.name)
