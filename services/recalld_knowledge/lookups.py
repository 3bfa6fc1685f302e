"""What recall, search and the graph ask of knowledge."""

from collections.abc import Sequence

from recalld.v1 import records_pb2 as pb
from recalld.v1.knowledge_pb2 import LoadBestHitsRequest, LoadBestHitsResponse
from recalld_core.database import Database
from recalld_core.markdown import plain
from recalld_core.messages import from_row
from recalld_core.queries import Queries
from recalld_core.text import one_line
from recalld_knowledge.store import lookup_documents

sql = Queries(__name__)


class Lookups:
    def __init__(self, database: Database) -> None:
        self._db = database

    async def load_hits(self, request: pb.LoadHitsRequest) -> pb.LoadHitsResponse:
        return pb.LoadHitsResponse(hits=await self._hits(request.ids, one_each=False))

    async def load_best_hits(self, request: LoadBestHitsRequest) -> LoadBestHitsResponse:
        return LoadBestHitsResponse(hits=await self._hits(request.ids, one_each=True))

    async def describe_records(self, request: pb.DescribeRecordsRequest) -> pb.DescribeRecordsResponse:
        rows = await lookup_documents(self._db, request.references)
        records = [from_row(pb.RecordSummary, row, type="document", summary=one_line(row["title"])) for row in rows]
        return pb.DescribeRecordsResponse(records=records)

    async def _hits(self, ids: Sequence[str], *, one_each: bool) -> list[pb.Hit]:
        return [
            from_row(pb.Hit, row, type=pb.HIT_TYPE_KNOWLEDGE, content=plain(row["content"]).strip())
            for row in await self._db.all(sql.hits, ids=list(ids), one_each=one_each)
        ]
