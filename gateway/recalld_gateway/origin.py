"""Where a call comes from: its key, its way in, and what the user's machine says of the session."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from recalld.errors import Code, RecalldError, invalid
from recalld.v1.place_pb2 import Place
from recalld.v1.profiles_pb2 import ResolveProfileRequest, ResolveProfileResponse
from recalld_core.caller import Caller, acting_as
from recalld_core.peers import Peers

T = TypeVar("T")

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
    # The id under which the plugin's hook saw this call.
    tool_use_id: str = ""
    # The subagent, "" for the main agent, or None where no hook has said which it is.
    agent_id: str | None = None

    @classmethod
    def reported(cls, owner: Caller, report: Any) -> "Origin":
        """Read the `origin` object that the bridge and the command line send."""
        try:
            surface, session, profile = report["surface"], report.get("session", ""), report.get("profile", "")
            process, tool_use_id = report.get("process", ""), report.get("toolUseId", "")
            if surface in _SURFACES and (session + profile + process + tool_use_id).isprintable():
                someone = replace(owner, surface=surface, session_id=session[:_MAX_SESSION_ID])
                return cls(
                    caller=someone,
                    place=Place(**report.get("place", {})),
                    fallback_profile=profile,
                    session_aliases=(process[:_MAX_SESSION_ID],) if process else (),
                    tool_use_id=tool_use_id[:_MAX_SESSION_ID],
                )
        except (AttributeError, KeyError, TypeError, ValueError):
            pass
        raise invalid("origin", "is not what this server expects. Use the same release of recalld on both sides.")

    @property
    def session_keys(self) -> list[str]:
        keys = filter(None, (self.caller.session_id, *self.session_aliases))
        return [self.caller.own(key)[:_MAX_SESSION_ID] for key in keys]

    def place_fields(self) -> dict[str, str]:
        return {field.name: value for field, value in self.place.ListFields()}

    def caller_in(self, profile: ResolveProfileResponse) -> Caller:
        return replace(self.caller, profile_id=profile.id, profile_name=profile.name)

    async def in_profile(self, peers: Peers, name: str = "", *, create: bool = False) -> Caller:
        """The caller, in the profile that is named or else the one that this origin leads to."""
        return self.caller_in(await self._ask(peers, name, create=create))

    async def act(self, peers: Peers, someone: Caller, work: Callable[[], Awaitable[T]]) -> T:
        """Do some work as `someone`. If it is the folder's first write, make the folder's profile and do it there."""
        try:
            with acting_as(someone):
                return await work()
        except RecalldError as error:
            if error.code != Code.PROFILE_REQUIRED or someone.profile_id:
                raise
        with acting_as(await self.in_profile(peers, create=True)):
            return await work()

    async def resolve(self, peers: Peers, name: str = "") -> ResolveProfileResponse:
        """The profile, for a session. Where no folder leads to one it is empty, and what is global still applies."""
        try:
            return await self._ask(peers, name, create=False)
        except RecalldError as error:
            if error.code != Code.PROFILE_REQUIRED:
                raise
            return ResolveProfileResponse()

    async def _ask(self, peers: Peers, name: str, *, create: bool) -> ResolveProfileResponse:
        request = ResolveProfileRequest(
            name=name,
            session_keys=self.session_keys,
            fallback_name=self.fallback_profile,
            place=self.place,
            create=create,
        )
        with acting_as(self.caller):
            return await peers.profiles.ResolveProfile(request)
