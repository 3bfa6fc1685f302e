"""What recall and the graph ask of memory."""

from recalld.v1 import records_pb2 as pb
from recalld_core.ids import normal_id, type_of
from recalld_core.messages import from_row
from recalld_core.queries import Queries
from recalld_core.text import one_line
from recalld_memory.store import Store
from recalld_memory.subjects import lookup_contact

sql = Queries(__name__)


class Lookups:
    def __init__(self, store: Store) -> None:
        self._db = store.db

    async def load_hits(self, request: pb.LoadHitsRequest) -> pb.LoadHitsResponse:
        rows = await self._db.all(sql.hits, ids=list(request.ids))
        return pb.LoadHitsResponse(hits=[from_row(pb.Hit, row, type=pb.HIT_TYPE_FACT) for row in rows])

    async def describe_records(self, request: pb.DescribeRecordsRequest) -> pb.DescribeRecordsResponse:
        references = {normal_id(reference): reference for reference in request.references}
        fact_ids = {key for key in references if type_of(key) == "fact"}
        records = [
            from_row(
                pb.RecordSummary,
                row,
                type="fact",
                summary=one_line(row["content"]),
                reference=references[row["reference"]],
            )
            for row in await self._db.all(sql.survivors, ids=fact_ids)
        ]
        for key in references.keys() - fact_ids:
            if key.strip() and (contact := await lookup_contact(self._db, key)):
                records.append(
                    pb.RecordSummary(
                        id=contact["id"], type="contact", summary=contact["name"], reference=references[key]
                    )
                )
        return pb.DescribeRecordsResponse(records=records)
