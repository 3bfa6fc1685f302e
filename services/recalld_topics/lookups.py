"""What the services above ask of topics."""

from recalld.v1 import records_pb2 as pb
from recalld.v1 import topics_pb2
from recalld_core.database import Database, Row
from recalld_core.ids import normal_id, type_of
from recalld_core.messages import from_row
from recalld_core.queries import Queries
from recalld_core.text import one_line
from recalld_topics.assets import lookup_assets
from recalld_topics.filing import count_changes, lookup_topics, topics_named

sql = Queries(__name__)

_QUOTED_DETAILS = 500


class Lookups:
    def __init__(self, database: Database) -> None:
        self._db = database

    async def find_topics(self, request: topics_pb2.FindTopicsRequest) -> topics_pb2.FindTopicsResponse:
        return topics_pb2.FindTopicsResponse(topics=await topics_named(self._db, request.references))

    async def file_changes(self, request: topics_pb2.FileChangesRequest) -> topics_pb2.FileChangesResponse:
        versions = {
            (topic_id, change.record_id): change.version for change in request.changes for topic_id in change.topic_ids
        }
        async with self._db.transaction() as tx:
            await count_changes(tx, versions)
        return topics_pb2.FileChangesResponse()

    async def load_hits(self, request: pb.LoadHitsRequest) -> pb.LoadHitsResponse:
        rows = await self._db.all(sql.actions, ids=list(request.ids))
        return pb.LoadHitsResponse(
            hits=[from_row(pb.Hit, row, type=pb.HIT_TYPE_ACTION, content=_told(row)) for row in rows]
        )

    async def describe_records(self, request: pb.DescribeRecordsRequest) -> pb.DescribeRecordsResponse:
        references = {normal_id(reference): reference for reference in request.references}
        records = [
            _described(references[row["id"]], row, row["summary"])
            for row in await self._db.all(sql.actions, ids=list(references))
        ]
        for reference, row in (await lookup_topics(self._db, references.values())).items():
            records.append(_described(reference, row, row["title"], row["summary"]))
        for reference, assets in (await lookup_assets(self._db, references.values())).items():
            records.extend(
                _described(reference, row, row["name"], row["description"] or row["own_description"]) for row in assets
            )
        return pb.DescribeRecordsResponse(records=records)


def _told(action: Row) -> str:
    parts = {"": action["summary"], "Why: ": action["why"], "Details: ": one_line(action["details"], _QUOTED_DETAILS)}
    return "\n".join(label + text for label, text in parts.items() if text)


def _described(reference: str, row: Row, name: str, about: str = "") -> pb.RecordSummary:
    summary = f"{one_line(name, 200)}: {one_line(about)}" if about.strip() else one_line(name, 200)
    return pb.RecordSummary(
        id=row["id"], type=type_of(row["id"]), summary=summary, reference=reference, title=name, text=about
    )
