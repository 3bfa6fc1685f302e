"""Which profile a call acts on: the one named, the session's, the environment's, or the folder's."""

import itertools
from collections.abc import Iterator

from recalld.errors import Code, RecalldError, invalid, quoted
from recalld.v1 import profiles_pb2 as pb
from recalld.v1.place_pb2 import Place
from recalld_core.caller import caller
from recalld_core.database import Database, Querier
from recalld_core.ids import new_id, normal_id
from recalld_core.queries import Queries
from recalld_core.text import caseless, slugify
from recalld_profiles import routing

Resolved = pb.ResolveProfileResponse

sql = Queries(__name__)

ROUTES_LOCK = "routes"
_NAMES_IN_ERRORS = 100


class Resolver:
    def __init__(self, database: Database) -> None:
        self._db = database
        self._named: dict[tuple[str, str], Resolved] = {}

    async def resolve_profile(self, request: pb.ResolveProfileRequest) -> Resolved:
        if request.name:
            return await self.named(request.name)
        found = await self._follow_leads(self._db, request)
        if found.id:
            return found
        root = routing.own_root(request.place)
        if root is None:
            raise await self._profile_required()
        return await self._give_own_profile(request, root) if request.create else found

    async def set_session_profile(self, request: pb.SetSessionProfileRequest) -> pb.SetSessionProfileResponse:
        keys = list(request.session_keys)
        if not request.profile:
            await self._db.run(sql.clear_session_profile, session_keys=keys)
            return pb.SetSessionProfileResponse()
        profile = await self.named(request.profile)
        await self._db.run(sql.set_session_profile, session_keys=keys, profile_id=profile.id)
        return pb.SetSessionProfileResponse(profile=profile.name)

    async def named(self, name: str, db: Querier | None = None) -> Resolved:
        db = db or self._db
        key = (caller().account_id, caseless(name))
        if key not in self._named:
            row = await db.first(sql.profile_named, name_key=key[1], id=normal_id(name))
            if row is None:
                names = await db.column(sql.profile_names, limit=_NAMES_IN_ERRORS)
                message = f"There is no profile {quoted(name)}. Use one of `profiles`, or call create_profile."
                raise RecalldError(Code.PROFILE_NOT_FOUND, message, profiles=names)
            self._named[key] = Resolved(**row)
        return self._named[key]

    async def _follow_leads(self, db: Querier, request: pb.ResolveProfileRequest) -> Resolved:
        place = request.place
        rows = await db.all(sql.leads, session_keys=list(request.session_keys), dirs=routing.possible_dirs(place))
        for row in rows:
            if row["dir"] is None:
                return Resolved(id=row["profile_id"], name=row["profile_name"], by_session=True)
        if request.fallback_name:
            return await self.named(request.fallback_name, db)
        routes = [routing.Route(**row) for row in rows]
        foreign = routing.displaced(routes, place)
        displaced = sorted({route.profile_name for route in foreign})
        route = routing.choose((route for route in routes if route not in foreign), place)
        if route is None:
            return Resolved(displaced=displaced)
        if route.automatic and place.remote and not route.remote and not caller().read_only:
            await db.run(sql.adopt_remote, portable_dir=route.portable_dir, remote=place.remote)
        return Resolved(id=route.profile_id, name=route.profile_name, displaced=displaced)

    async def _give_own_profile(self, request: pb.ResolveProfileRequest, root: str) -> Resolved:
        place = request.place
        if len(f"{root}{place.remote}".encode()) > routing.MAX_DIR_BYTES:
            raise invalid("profile", "is needed here: this folder's path is too long to be routed.")
        async with self._db.transaction() as tx:
            # Two first writes in one folder must end up in one profile.
            await tx.lock(ROUTES_LOCK)
            if (found := await self._follow_leads(tx, request)).id:
                return found
            names, profile = _names_for(root, place), None
            while profile is None:
                name = next(names)
                profile = await tx.first(sql.add_profile_if_free, id=new_id("profile"), name=name, name_key=name)
            await tx.run(
                sql.add_automatic_route,
                dir=root,
                portable_dir=routing.portable(root, place),
                profile_id=profile["id"],
                recursive=bool(place.repository),
                remote=place.remote,
            )
        return Resolved(**profile)

    async def _profile_required(self) -> RecalldError:
        profiles = await self._db.all(sql.profile_names, limit=_NAMES_IN_ERRORS)
        if profiles and profiles[0]["is_default"]:
            default = profiles[0]["name"]
            message = (
                f"This chat has no folder to choose a profile by. Repeat the call with `profile`: {quoted(default)},"
                " and keep passing it on every call, also once the chat is resumed."
            )
            return RecalldError(Code.PROFILE_REQUIRED, message, defaultProfile=default)
        message = (
            "This chat has no folder to choose a profile by. Ask the user which of `profiles` to use, or whether to"
            " make one with create_profile. Then pass it as `profile` on every call."
        )
        return RecalldError(Code.PROFILE_REQUIRED, message, profiles=[profile["name"] for profile in profiles])


def _names_for(root: str, place: Place) -> Iterator[str]:
    """Names for a folder's own profile, plainest first: `api`, `shop-api`, `api-2`…"""
    parent, _, folder = root.rpartition("/")
    name = slugify(folder) or "project"
    yield name
    yield slugify(" ".join(place.remote.split("/")[-2:]) or f"{parent.rpartition('/')[2]} {folder}") or name
    for number in itertools.count(2):
        yield f"{name}-{number}"
