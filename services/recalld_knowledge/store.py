"""What the knowledge service's handlers share: finding and showing documents, and the feeds to other services."""

from collections.abc import Sequence

from recalld.errors import RecalldError, ambiguous, not_found
from recalld.v1 import index_pb2
from recalld.v1 import knowledge_pb2 as pb
from recalld_core.database import Database, Querier, Row, Transaction
from recalld_core.filing import FilingFeed, living_topics
from recalld_core.ids import normal_id
from recalld_core.indexing import IndexFeed
from recalld_core.markdown import plain
from recalld_core.messages import from_row
from recalld_core.queries import Queries
from recalld_core.runtime import Runtime
from recalld_core.tagging import tag_names
from recalld_knowledge.derived import FactsFeed

sql = Queries(__name__)

# A write to a section waits for the batch that it is in.
_EMBEDDING_BATCH = 4


class Store:
    def __init__(self, runtime: Runtime, database: Database) -> None:
        self.db = database
        self.peers = runtime.peers
        self.facts = FactsFeed(runtime, database)
        self.filing = FilingFeed(runtime, database, sql.for_filing)
        self.keywords = IndexFeed(runtime, database, "keywords", _index_records, sql.all_for_index, keywords_only=True)
        self.embedding = IndexFeed(
            runtime, database, "embedding", _index_records, sql.all_for_index, batch=_EMBEDDING_BATCH
        )

    async def show(self, rows: Sequence[Row]) -> list[pb.Document]:
        """Documents as callers see them, without their text."""
        counts = await self.db.all(sql.pending, ids=[row["id"] for row in rows], task=self.embedding.task)
        pending = {count["document_id"]: count["chunks"] for count in counts}
        tags, topics = await tag_names(self.peers, rows), await living_topics(self.peers, rows)
        return [
            from_row(pb.Document, row, tags=its_tags, topic_ids=its_topics, pending_chunks=pending.get(row["id"]))
            for row, its_tags, its_topics in zip(rows, tags, topics, strict=True)
        ]

    async def show_one(self, row: Row) -> pb.Document:
        return (await self.show([row]))[0]


async def lookup_documents(db: Querier, references: Sequence[str]) -> list[Row]:
    """The documents that are named by id, section id, source or title, each with its `reference`."""
    return await db.all(sql.named, names=list(references), ids=[normal_id(name) for name in references])


async def find_document(db: Querier, reference: str) -> Row:
    documents = await lookup_documents(db, [reference])
    if not documents:
        raise no_document(reference)
    if len(documents) > 1:
        raise ambiguous("id", reference, [document["id"] for document in documents])
    return documents[0]


def no_document(reference: str) -> RecalldError:
    return not_found("document", reference, "search or list_knowledge")


async def _index_records(tx: Transaction, ids: Sequence[str]) -> list[index_pb2.IndexRecord]:
    return [
        from_row(
            index_pb2.IndexRecord,
            row,
            type=index_pb2.RECORD_TYPE_SECTION,
            text=_index_text(row),
            labels=[row["document_id"], *row["tag_ids"], *row["topic_ids"]],
            position=row["seq"],
        )
        for row in await tx.all(sql.for_index, ids=ids)
    ]


def _index_text(section: Row) -> str:
    """The title, the heading path and the body, without saying a heading twice."""
    title, path, body = section["title"], section["path"], plain(section["content"]).strip()
    first_line, _, rest = body.partition("\n")
    if section["heading"] and first_line.strip("# \t") == section["heading"]:
        body = rest.strip()
    place = path if f"{path} > ".startswith(f"{title} > ") else " > ".join(filter(None, (title, path)))
    return f"{place}\n{body}"
