"""Filing records under topics, for the services above `topics`."""

from collections.abc import Iterable, Mapping, Sequence

from recalld.errors import RecalldError, not_found
from recalld.v1.records_pb2 import TopicSummary
from recalld.v1.topics_pb2 import FileChangesRequest, FiledChange, FindTopicsRequest
from recalld_core.database import Database, Row, Transaction
from recalld_core.messages import from_row
from recalld_core.outbox import Outbox
from recalld_core.peers import Peers
from recalld_core.queries import Query
from recalld_core.runtime import Runtime


async def topic_ids(peers: Peers, references: Sequence[str]) -> list[str]:
    """The ids of the topics that a call names, all of which must exist."""
    return ids_of_topics(references, await _find(peers, references))


def ids_of_topics(references: Sequence[str], found: Mapping[str, TopicSummary]) -> list[str]:
    for reference in references:
        if reference not in found:
            raise not_found("topic", reference, "list_topics")
    return list(dict.fromkeys(found[reference].topic_id for reference in references))


async def living_topics(peers: Peers, rows: Sequence[Row]) -> list[list[str]]:
    """Each row's `topic_ids`, without topics that were deleted."""
    found = await _find(peers, {topic_id for row in rows for topic_id in row["topic_ids"]})
    return [[topic_id for topic_id in row["topic_ids"] if topic_id in found] for row in rows]


async def _find(peers: Peers, references: Iterable[str]) -> Mapping[str, TopicSummary]:
    request = FindTopicsRequest(references=references)
    return (await peers.topics.FindTopics(request)).topics if request.references else {}


class FilingFeed(Outbox):
    """An outbox that tells `topics` of changes to filed records, which age their summaries.

    `changes` selects record_id, version and topic_ids for the records of the caller's account in `:ids`.
    """

    def __init__(self, runtime: Runtime, database: Database, changes: Query) -> None:
        super().__init__(database, "filing", self._file)
        self._peers = runtime.peers
        self._changes = changes
        runtime.keep_running(self.work)

    async def _file(self, tx: Transaction, ids: Sequence[str]) -> None:
        changes = [from_row(FiledChange, row) for row in await tx.all(self._changes, ids=ids)]
        await self._peers.topics.FileChanges(FileChangesRequest(changes=changes))

    async def summaries(self, ids: Sequence[str]) -> list[TopicSummary]:
        """How these topics stand after a write. The write has committed, so an outage only leaves them out."""
        try:
            found = await _find(self._peers, ids)
        except RecalldError:
            return []
        return [found[topic_id] for topic_id in ids if topic_id in found]
