"""The profile tools: list and create profiles, and route folders to them."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from recalld.errors import Code, RecalldError, invalid, quoted
from recalld.v1 import profiles_pb2 as pb
from recalld_core.caller import caller
from recalld_core.database import Database, Querier, Row, Transaction, on_violation
from recalld_core.ids import new_id
from recalld_core.messages import from_row
from recalld_core.paging import Page, count_fitting
from recalld_core.queries import Queries
from recalld_core.text import caseless
from recalld_profiles.resolution import ROUTES_LOCK, Resolver
from recalld_profiles.routing import named_dir

sql = Queries(__name__)

_ROOM_FOR_ROUTES = 34_000
# So many fit in a result even if every folder's name is of the longest, and nothing but escapes.
_ROUTES_TO_A_PART = 5


class Profiles:
    def __init__(self, database: Database, resolver: Resolver) -> None:
        self._db = database
        self._resolver = resolver

    async def list_profiles(self, request: pb.ListProfilesRequest) -> pb.ListProfilesResponse:
        page = Page(request, start="")
        # The profile that the last page ended in comes again, and may have no route left to show.
        rows = await self._db.all(sql.list_profiles, first=page.after.partition("\n")[0], limit=page.size + 1)
        parts = {position: part for row in rows for position, part in _parts(row) if position > page.after}
        page.count_in_wholes(part.id for part in parts.values())
        shown, cursor = page.fill(list(parts.values()), list(parts))
        return pb.ListProfilesResponse(profiles=_joined(shown), next_cursor=cursor)

    async def name_profiles(self, request: pb.NameProfilesRequest) -> pb.NameProfilesResponse:
        rows = await self._db.all(sql.names, ids=list(request.ids))
        return pb.NameProfilesResponse(profiles=[pb.Profile(**row) for row in rows])

    async def create_profile(self, request: pb.CreateProfileRequest) -> pb.CreateProfileResponse:
        name, profile_id = request.name.strip(), new_id("profile")
        if not name.isprintable():
            raise invalid("name", "must be one line of printable characters.")
        taken = f"A profile named {quoted(name)} exists. Use it, or choose another name."
        async with self._db.transaction(lock=ROUTES_LOCK) as tx:
            with on_violation("profile_name_is_free", RecalldError(Code.ALREADY_EXISTS, taken)):
                await tx.run(sql.add_profile, id=profile_id, name=name, name_key=caseless(name))
            if request.dir and (earlier := await _route(tx, request, profile_id)):
                message = (
                    f"{quoted(request.dir)} is routed to the profile {quoted(earlier[0])}."
                    " Create this one without `dir`, then move the route with set_dir_profile."
                )
                raise RecalldError(Code.ALREADY_EXISTS, message)
            return pb.CreateProfileResponse(profile=await _profile(tx, profile_id))

    async def set_route(self, request: pb.SetRouteRequest) -> pb.SetRouteResponse:
        profile = await self._resolver.named(request.profile)
        async with self._db.transaction(lock=ROUTES_LOCK) as tx:
            await _route(tx, request, profile.id)
            routed = await _profile(tx, profile.id)
        more = len(routed.routes) - count_fitting(routed.routes, _ROOM_FOR_ROUTES)
        del routed.routes[len(routed.routes) - more :]
        return pb.SetRouteResponse(profile=routed, more_routes=more)

    async def unset_route(self, request: pb.UnsetRouteRequest) -> pb.UnsetRouteResponse:
        path, portable = named_dir(request.dir, request.place)
        removed = await self._db.all(sql.remove_routes, dir=path, portable_dir=portable)
        return pb.UnsetRouteResponse(removed=bool(removed))

    async def switch_profile(self, request: pb.SwitchProfileRequest) -> pb.SwitchProfileResponse:
        name = (await self._resolver.named(request.profile)).name
        advice = f"Nothing was stored: pass `profile`: {quoted(name)} on every later call."
        if caller().surface == "plugin":
            advice += " To switch the whole session, notices too, the user can type /recalld:switch-profile."
        return pb.SwitchProfileResponse(profile=name, next=advice)

    async def set_chat_default(self, request: pb.SetChatDefaultRequest) -> pb.SetChatDefaultResponse:
        if request.profile:
            await self._db.run(sql.set_chat_default, profile_id=(await self._resolver.named(request.profile)).id)
        else:
            await self._db.run(sql.clear_chat_default)
        return pb.SetChatDefaultResponse()


def _parts(profile: Row) -> Iterator[tuple[str, pb.Profile]]:
    """The profile, once for each few of its routes, and the position of each in the list."""
    for start in range(0, len(profile["routes"]) or 1, _ROUTES_TO_A_PART):
        routes = profile["routes"][start : start + _ROUTES_TO_A_PART]
        yield f"{profile['name_key']}\n{start:09}", from_row(pb.Profile, profile, routes=routes)


def _joined(parts: Iterable[pb.Profile]) -> Iterator[pb.Profile]:
    for _, (profile, *rest) in groupby(parts, lambda part: part.id):
        profile.routes.extend(route for part in rest for route in part.routes)
        yield profile


async def _profile(db: Querier, profile_id: str) -> pb.Profile:
    return from_row(pb.Profile, await db.one(sql.profile, id=profile_id))


async def _route(tx: Transaction, request: pb.CreateProfileRequest | pb.SetRouteRequest, profile_id: str) -> list[str]:
    """Route the request's folder, and name the profiles that it led to before."""
    path, portable = named_dir(request.dir, request.place)
    earlier = await tx.column(sql.remove_routes, dir=path, portable_dir=portable)
    recursive = request.recursive or not request.HasField("recursive")
    await tx.run(sql.add_route, dir=path, portable_dir=portable, profile_id=profile_id, recursive=recursive)
    return earlier
