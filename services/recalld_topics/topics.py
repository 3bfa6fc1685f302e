"""The tools on topics."""

import asyncio
from collections.abc import Sequence

from recalld.errors import RecalldError, not_found, too_large
from recalld.v1 import index_pb2
from recalld.v1 import topics_pb2 as pb
from recalld_core.contract import limit_of
from recalld_core.database import Row, Transaction
from recalld_core.deadlines import time_left
from recalld_core.ids import new_id
from recalld_core.limits import MAX_RESULT_CHARACTERS
from recalld_core.messages import updates, value_of
from recalld_core.paging import NEWEST, Page, count_fitting
from recalld_core.queries import Queries
from recalld_core.tagging import register_tags, tag_filter, tag_names
from recalld_core.text import caseless, one_line
from recalld_core.wire import to_json
from recalld_topics.filing import find_topic
from recalld_topics.store import Store, mask_texts

sql = Queries(__name__)

_LATEST_ACTIONS = 10
_MAX_SIMILAR = 5
_MAX_TAGS = limit_of(pb.CreateTopicRequest, "tags")


class Topics:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._db = store.db
        self._peers = store.peers

    async def create_topic(self, request: pb.CreateTopicRequest) -> pb.CreateTopicResponse:
        texts, redacted = mask_texts({"title": request.title.strip(), "summary": request.summary})
        search = asyncio.create_task(self._find_similar(f"{texts['title']}\n{texts['summary']}".strip()))
        tag_ids = await register_tags(self._peers, request.tags)
        async with self._db.transaction() as tx:
            topic = await tx.one(
                sql.add,
                id=new_id("topic"),
                **texts,
                title_key=caseless(texts["title"]),
                status=value_of(request, "status") or "open",
                tag_ids=tag_ids,
            )
            await self._store.index.add(tx, [topic["id"]])
        return pb.CreateTopicResponse(
            indexed=await self._store.index.flush([topic["id"]]),
            topic=await self._store.show_topic(topic),
            similar=await self._similar_topics(topic, await search),
            redacted=redacted,
        )

    async def get_topic(self, request: pb.GetTopicRequest) -> pb.GetTopicResponse:
        topic = await self._store.show_topic(await find_topic(self._db, request.id))
        rows = await self._db.all(sql.latest_actions, id=topic.id, limit=_LATEST_ACTIONS + 1)
        actions = await self._store.show_actions(rows[:_LATEST_ACTIONS])
        room = MAX_RESULT_CHARACTERS - 1000 - len(to_json(topic))
        fitting = count_fitting(actions, room)
        return pb.GetTopicResponse(topic=topic, actions=actions[:fitting], more_actions=fitting < len(rows))

    async def list_topics(self, request: pb.ListTopicsRequest) -> pb.ListTopicsResponse:
        page = Page(request, start=NEWEST)
        rows = await self._db.all(
            sql.list,
            status=value_of(request, "status"),
            tag_ids=await tag_filter(self._peers, request.tags),
            after=page.after,
            limit=page.size,
        )
        topics, cursor = page.fill(await self._store.show_topics(rows), [row["seq"] for row in rows])
        return pb.ListTopicsResponse(topics=topics, next_cursor=cursor)

    async def update_topic(self, request: pb.UpdateTopicRequest) -> pb.UpdateTopicResponse:
        given = updates(request, "title", "summary", "status", "tags")
        async with self._db.transaction() as tx:
            columns, redacted = mask_texts(dict(await _lock(tx, request.id)) | given)
            columns |= {"title": columns["title"].strip(), "title_key": caseless(columns["title"])}
            if "summary" in given:
                columns["filed_since_summary"] = 0
            if "tags" in given:
                columns["tag_ids"] = await register_tags(self._peers, given["tags"])
            topic = await tx.one(sql.update, **columns)
            await self._store.index.add(tx, [topic["id"]])
        indexed = await self._store.index.flush([topic["id"]])
        return pb.UpdateTopicResponse(topic=await self._store.show_topic(topic), redacted=redacted, indexed=indexed)

    async def touch_topic(self, request: pb.TouchTopicRequest) -> pb.TouchTopicResponse:
        note, redacted = mask_texts({"summary": request.note.strip()})
        logged = []
        async with self._db.transaction() as tx:
            topic_id = (await _lock(tx, request.id))["id"]
            if note["summary"]:
                action = await self._store.add_action(tx, **note, why="", details="", tag_ids=[], topic_ids=[topic_id])
                logged.append(action["id"])
            topic = await tx.one(sql.touch, id=topic_id)
        indexed = await self._store.index.flush(logged)
        return pb.TouchTopicResponse(topic=await self._store.show_topic(topic), redacted=redacted, indexed=indexed)

    async def delete_topic(self, request: pb.DeleteTopicRequest) -> pb.DeleteTopicResponse:
        async with self._db.transaction() as tx:
            topic_id = (await _lock(tx, request.id))["id"]
            await tx.run(sql.delete, id=topic_id)
            await self._store.index.add(tx, [topic_id])
        return pb.DeleteTopicResponse(deleted=topic_id, indexed=await self._store.index.flush([topic_id]))

    async def add_topic_tags(self, request: pb.AddTopicTagsRequest) -> pb.AddTopicTagsResponse:
        topic, indexed = await self._retag(request.id, add=request.tags)
        return pb.AddTopicTagsResponse(topic=topic, indexed=indexed)

    async def remove_topic_tags(self, request: pb.RemoveTopicTagsRequest) -> pb.RemoveTopicTagsResponse:
        topic, indexed = await self._retag(request.id, remove=request.tags)
        return pb.RemoveTopicTagsResponse(topic=topic, indexed=indexed)

    async def _retag(
        self, reference: str, *, add: Sequence[str] = (), remove: Sequence[str] = ()
    ) -> tuple[pb.Topic, bool]:
        async with self._db.transaction() as tx:
            topic = await _lock(tx, reference)
            [present] = await tag_names(self._peers, [topic])
            unwanted = set(map(caseless, remove))
            names = {caseless(name): name for name in (*present, *add) if caseless(name) not in unwanted}
            if len(names) > _MAX_TAGS:
                raise too_large("tags", _MAX_TAGS, "tags on one topic")
            tag_ids = await register_tags(self._peers, list(names.values()))
            topic = await tx.one(sql.update, **dict(topic) | {"tag_ids": tag_ids})
            await self._store.index.add(tx, [topic["id"]])
        indexed = await self._store.index.flush([topic["id"]])
        return await self._store.show_topic(topic), indexed

    async def _find_similar(self, text: str) -> dict[str, float]:
        request = index_pb2.FindSimilarRequest(text=text, type=index_pb2.RECORD_TYPE_TOPIC, limit=_MAX_SIMILAR + 1)
        try:
            found = await self._peers.index.FindSimilar(request, timeout=time_left() / 2)
        except RecalldError:
            # The write goes on without the index, and says so in `indexed`.
            return {}
        return {match.id: match.score for match in found.matches}

    async def _similar_topics(self, topic: Row, scores: dict[str, float]) -> list[pb.SimilarTopic]:
        """Those that the index found, and those with the very same title, whatever their summaries say."""
        rows = await self._db.all(sql.similar, id=topic["id"], ids=list(scores), title_key=topic["title_key"])
        similar = [
            pb.SimilarTopic(
                id=row["id"],
                title=row["title"],
                summary=one_line(row["summary"]),
                similarity=1 if row["title_key"] == topic["title_key"] else scores[row["id"]],
            )
            for row in rows
        ]
        return sorted(similar, key=lambda other: -other.similarity)[:_MAX_SIMILAR]


async def _lock(tx: Transaction, reference: str) -> Row:
    if topic := await tx.first(sql.lock, id=(await find_topic(tx, reference))["id"]):
        return topic
    raise not_found("topic", reference, "list_topics")
