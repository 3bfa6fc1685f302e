"""The tools that list and read documents."""

from recalld.errors import Code, RecalldError
from recalld.v1 import knowledge_pb2 as pb
from recalld.v1.tags_pb2 import NameTagsRequest
from recalld_core.database import Row
from recalld_core.filing import topic_ids
from recalld_core.limits import MAX_RESULT_CHARACTERS
from recalld_core.markdown import plain
from recalld_core.messages import from_row
from recalld_core.paging import MAX_LIMIT, NEWEST, Page
from recalld_core.queries import Queries
from recalld_core.tagging import tag_filter
from recalld_core.text import caseless
from recalld_knowledge.store import Store, find_document

sql = Queries(__name__)


class Reading:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._db = store.db
        self._peers = store.peers

    async def get_document(self, request: pb.GetDocumentRequest) -> pb.GetDocumentResponse:
        sections: list[Row] = []
        # No sections come back if the text was replaced between the two reads.
        while not sections:
            row = await find_document(self._db, request.id)
            page = Page(request, start=0, version=row["digest"])
            sections = await self._db.all(
                sql.text_from, id=row["id"], digest=row["digest"], start=page.after, length=MAX_RESULT_CHARACTERS
            )
        document = await self._store.show_one(row)
        text = "".join(section["content"] for section in sections)
        document.content, cursor = page.cut(text, offset=sections[0]["start"], beside=document)
        return pb.GetDocumentResponse(document=document, next_cursor=cursor)

    async def list_documents(self, request: pb.ListDocumentsRequest) -> pb.ListDocumentsResponse:
        page = Page(request, start=NEWEST)
        rows = await self._db.all(
            sql.list,
            tag_ids=await tag_filter(self._peers, request.tags),
            topic_ids=await topic_ids(self._peers, request.topic_id),
            after=page.after,
            limit=page.size,
        )
        documents, cursor = page.fill(await self._store.show(rows), [row["seq"] for row in rows])
        return pb.ListDocumentsResponse(documents=documents, next_cursor=cursor)

    async def get_outline(self, request: pb.GetOutlineRequest) -> pb.GetOutlineResponse:
        document = await find_document(self._db, request.id)
        page, rows = await self._sections(request, document, 0, document["chunk_count"])
        entries = [from_row(pb.OutlineEntry, row, characters=len(plain(row["content"]))) for row in rows]
        chunks, cursor = page.fill(entries, [row["chunk"] for row in rows])
        return pb.GetOutlineResponse(chunks=chunks, next_cursor=cursor)

    async def get_chunks(self, request: pb.GetChunksRequest) -> pb.GetChunksResponse:
        document = await find_document(self._db, request.id)
        last = document["chunk_count"] - 1
        if request.chunk > last:
            message = f"`chunk` is past the end: this document has chunks 0 to {last}. See get_knowledge_outline."
            raise RecalldError(Code.NOT_FOUND, message, field="chunk")
        low, high = request.chunk - request.neighbors, min(request.chunk + request.neighbors, last)
        page, rows = await self._sections(request, document, low, high)
        found = [from_row(pb.Chunk, row, content=plain(row["content"])) for row in rows]
        chunks, cursor = page.fill(found, [row["chunk"] for row in rows])
        return pb.GetChunksResponse(chunks=chunks, next_cursor=cursor)

    async def list_document_tags(self, request: pb.ListDocumentTagsRequest) -> pb.ListDocumentTagsResponse:
        page = Page(request, start="")
        counts = {row["tag_id"]: row["documents"] for row in await self._db.all(sql.tag_counts)}
        names = (await self._peers.profiles.NameTags(NameTagsRequest(ids=counts))).names
        tags = {caseless(name): pb.TagCount(name=name, count=counts[tag_id]) for tag_id, name in names.items()}
        keys = sorted(key for key in tags if key > page.after)
        shown, cursor = page.fill([tags[key] for key in keys], keys)
        return pb.ListDocumentTagsResponse(tags=shown, next_cursor=cursor)

    async def _sections(
        self, request: pb.GetOutlineRequest | pb.GetChunksRequest, document: Row, low: int, high: int
    ) -> tuple[Page[int], list[Row]]:
        page = Page(request, start=-1, default_limit=MAX_LIMIT, version=document["digest"])
        low = max(low, page.after + 1)
        return page, await self._db.all(sql.sections, id=document["id"], low=low, high=high, limit=page.size)
