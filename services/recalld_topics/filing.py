"""Finding topics by reference, and counting what is filed under them against their summaries."""

from collections.abc import Iterable, Sequence

from recalld.errors import not_found
from recalld.v1.records_pb2 import TopicSummary
from recalld_core.database import Querier, Row, Transaction
from recalld_core.filing import ids_of_topics
from recalld_core.ids import normal_id
from recalld_core.limits import STALE_AFTER_CHANGES
from recalld_core.messages import from_row
from recalld_core.queries import Queries
from recalld_core.text import caseless

sql = Queries(__name__)


async def lookup_topics(db: Querier, references: Iterable[str]) -> dict[str, Row]:
    """The profile's topics that exist, by the id or title that names them."""
    asked = list(references)
    if not asked:
        return {}
    rows = await db.all(sql.named, ids=list(map(normal_id, asked)), title_keys=list(map(caseless, asked)))
    return {asked[row["place"] - 1]: row for row in rows}


async def find_topic(db: Querier, reference: str) -> Row:
    if found := await lookup_topics(db, [reference]):
        return found[reference]
    raise not_found("topic", reference, "list_topics")


async def topics_named(db: Querier, references: Iterable[str]) -> dict[str, TopicSummary]:
    return {
        reference: from_row(
            TopicSummary, row, topic_id=row["id"], stale=row["filed_since_summary"] >= STALE_AFTER_CHANGES
        )
        for reference, row in (await lookup_topics(db, references)).items()
    }


async def topic_ids(db: Querier, references: Sequence[str]) -> list[str]:
    """The ids of the topics that a call names, all of which must exist."""
    return ids_of_topics(references, await topics_named(db, references))


async def summaries(db: Querier, ids: Sequence[str]) -> list[TopicSummary]:
    return list((await topics_named(db, ids)).values())


async def count_change(tx: Transaction, record_id: str, version: int, ids: Sequence[str]) -> None:
    await count_changes(tx, {(topic_id, record_id): version for topic_id in ids})


async def count_changes(tx: Transaction, versions: dict[tuple[str, str], int]) -> None:
    """Count each record's version once under each topic. The keys are a topic's id and a record's."""
    if versions:
        topics, records = zip(*versions, strict=True)
        await tx.run(sql.lock, ids=topics)
        await tx.run(sql.count, topic_ids=topics, record_ids=records, versions=list(versions.values()))
