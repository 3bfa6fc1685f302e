"""Tags. Records hold their ids, so renaming or deleting one touches a single row."""

from recalld.errors import Code, RecalldError, not_found, quoted
from recalld.v1 import tags_pb2 as pb
from recalld_core.database import Database, on_violation
from recalld_core.ids import new_id
from recalld_core.messages import from_row, updates
from recalld_core.paging import Page
from recalld_core.queries import Queries
from recalld_core.text import caseless

sql = Queries(__name__)


def _taken(name: str) -> RecalldError:
    return RecalldError(Code.ALREADY_EXISTS, f"A tag named {quoted(name)} exists. Use it, or choose another name.")


class Tags:
    def __init__(self, database: Database) -> None:
        self._db = database

    async def create_tag(self, request: pb.CreateTagRequest) -> pb.CreateTagResponse:
        with on_violation("tag_name_is_free", _taken(request.name)):
            tag = await self._db.one(
                sql.add_tag,
                id=new_id("tag"),
                name=request.name.strip(),
                name_key=caseless(request.name),
                description=request.description,
                color=request.color,
            )
        return pb.CreateTagResponse(tag=from_row(pb.Tag, tag))

    async def list_tags(self, request: pb.ListTagsRequest) -> pb.ListTagsResponse:
        page = Page(request, start="")
        rows = await self._db.all(sql.list_tags, after=page.after, limit=page.size)
        tags, cursor = page.fill([from_row(pb.Tag, row) for row in rows], [row["name_key"] for row in rows])
        return pb.ListTagsResponse(tags=tags, next_cursor=cursor)

    async def update_tag(self, request: pb.UpdateTagRequest) -> pb.UpdateTagResponse:
        given = updates(request, "description", "color")
        new_name = request.new_name.strip()
        with on_violation("tag_name_is_free", _taken(new_name)):
            tag = await self._db.first(
                sql.update_tag,
                name_key=caseless(request.name),
                new_name=new_name or None,
                new_name_key=caseless(new_name) or None,
                description=given.get("description"),
                color=given.get("color"),
            )
        if tag is None:
            raise not_found("tag", request.name, "list_tags")
        return pb.UpdateTagResponse(tag=from_row(pb.Tag, tag))

    async def delete_tag(self, request: pb.DeleteTagRequest) -> pb.DeleteTagResponse:
        tag = await self._db.first(sql.delete_tag, name_key=caseless(request.name))
        if tag is None:
            raise not_found("tag", request.name, "list_tags")
        return pb.DeleteTagResponse(tag=from_row(pb.Tag, tag))

    async def identify_tags(self, request: pb.IdentifyTagsRequest) -> pb.IdentifyTagsResponse:
        keys = [caseless(name) for name in request.tags]
        ids = await self._ids_by_key(keys)
        if request.register and not ids.keys() >= set(keys):
            names = [name.strip() for name in request.tags]
            await self._db.run(sql.register_tags, ids=[new_id("tag") for _ in keys], names=names, name_keys=keys)
            ids = await self._ids_by_key(keys)
        return pb.IdentifyTagsResponse(ids=[ids.get(key, "") for key in keys])

    async def name_tags(self, request: pb.NameTagsRequest) -> pb.NameTagsResponse:
        rows = await self._db.all(sql.names_of, ids=list(request.ids))
        return pb.NameTagsResponse(names={row["id"]: row["name"] for row in rows})

    async def _ids_by_key(self, keys: list[str]) -> dict[str, str]:
        return {row["name_key"]: row["id"] for row in await self._db.all(sql.tags_named, name_keys=keys)}
