"""The tools on actions, and on the events that are their evidence."""

import asyncio
from typing import Any

from recalld.errors import not_found, too_large
from recalld.v1 import actions_pb2 as pb
from recalld_core.contract import limit_of
from recalld_core.database import Querier, Row
from recalld_core.ids import new_id, normal_id
from recalld_core.limits import MAX_RESULT_CHARACTERS
from recalld_core.messages import from_row, updates, value_of
from recalld_core.paging import NEWEST, Page, with_fitting_hints
from recalld_core.queries import Queries, Query
from recalld_core.redaction import redact_all
from recalld_core.tagging import register_tags
from recalld_topics.filing import count_change, summaries, topic_ids, topics_named
from recalld_topics.pieces import fill_with_pieces, resume_at
from recalld_topics.store import Store, mask_texts

sql = Queries(__name__)

_ECHOED_CHARACTERS = 1000
_MAX_TOPICS = limit_of(pb.LogActionRequest, "topic_id")


class Actions:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._db = store.db
        self._peers = store.peers

    async def log_action(self, request: pb.LogActionRequest) -> pb.LogActionResponse:
        texts, redacted = mask_texts({"summary": request.summary, "why": request.why, "details": request.details})
        topics = await topic_ids(self._db, request.topic_id)
        tag_ids = await register_tags(self._peers, request.tags)
        async with self._db.transaction() as tx:
            action = await self._store.add_action(tx, **texts, tag_ids=tag_ids, topic_ids=topics)
        return with_fitting_hints(pb.LogActionResponse(**await self._outcome(action), redacted=redacted))

    async def list_actions(self, request: pb.ListActionsRequest) -> pb.ListActionsResponse:
        if request.id:
            return await self._with_events(request)
        page = Page(request, start=NEWEST)
        rows = await self._db.all(
            sql.list,
            topic_ids=await topic_ids(self._db, request.topic_id),
            since=value_of(request, "since"),
            until=value_of(request, "until"),
            after=page.after,
            limit=page.size,
        )
        actions, cursor = page.fill(await self._store.show_actions(rows), [row["seq"] for row in rows])
        return pb.ListActionsResponse(actions=actions, next_cursor=cursor)

    async def update_action(self, request: pb.UpdateActionRequest) -> pb.UpdateActionResponse:
        given = updates(request, "summary", "why", "details", "tags", "topic_id")
        async with self._db.transaction() as tx:
            action = await _find_action(tx, sql.lock, request.id)
            columns, redacted = mask_texts(dict(action) | {name: given[name] for name in given if name in action})
            if "topic_id" in given:
                columns["topic_ids"] = await topic_ids(tx, given["topic_id"])
            if "tags" in given:
                columns["tag_ids"] = await register_tags(self._peers, given["tags"])
            if columns != dict(action):
                action = await tx.one(sql.update, **columns)
                await count_change(tx, action["id"], action["version"], action["topic_ids"])
            await self._store.index.add(tx, [action["id"]])
        return with_fitting_hints(pb.UpdateActionResponse(**await self._outcome(action), redacted=redacted))

    async def delete_action(self, request: pb.DeleteActionRequest) -> pb.DeleteActionResponse:
        async with self._db.transaction() as tx:
            action_id = (await _find_action(tx, sql.delete, request.id))["id"]
            await self._store.index.add(tx, [action_id])
        return pb.DeleteActionResponse(deleted=action_id, indexed=await self._store.index.flush([action_id]))

    async def add_event(self, request: pb.AddEventRequest) -> pb.AddEventResponse:
        (content, kind), redacted = await asyncio.to_thread(redact_all, [request.content, request.kind])
        async with self._db.transaction() as tx:
            action = await _find_action(tx, sql.lock, request.action_id)
            topics = await topic_ids(tx, request.topic_id)
            event = await tx.one(sql.add_event, id=new_id("event"), action_id=action["id"], kind=kind, content=content)
            await count_change(tx, event["id"], 1, topics)
            # An event is reached through its action, so the action joins the event's topics.
            refiled = [action["id"]] if set(topics) - set(action["topic_ids"]) else []
            if refiled:
                joined = list(await topics_named(tx, [*action["topic_ids"], *topics]))
                if len(joined) > _MAX_TOPICS:
                    raise too_large("topicId", _MAX_TOPICS, "topics on one action")
                await tx.run(sql.update, **dict(action) | {"topic_ids": joined})
                await self._store.index.add(tx, refiled)
        return pb.AddEventResponse(
            indexed=await self._store.index.flush(refiled),
            event=from_row(pb.Event, event, content=content[:_ECHOED_CHARACTERS]),
            redacted=redacted,
            topic_summaries=await summaries(self._db, topics),
        )

    async def erase_event(self, request: pb.EraseEventRequest) -> pb.EraseEventResponse:
        if not await self._db.first(sql.erase_event, id=normal_id(request.id)):
            raise not_found("event", request.id, "list_actions")
        return pb.EraseEventResponse()

    async def _outcome(self, row: Row) -> dict[str, Any]:
        """Index an action that was written, and give what the write's result says of it."""
        indexed = await self._store.index.flush([row["id"]])
        action, topics = await self._store.show_action(row), await summaries(self._db, row["topic_ids"])
        return {"indexed": indexed, "action": action, "topic_summaries": topics}

    async def _with_events(self, request: pb.ListActionsRequest) -> pb.ListActionsResponse:
        page = Page(request, start=0)
        action = await self._store.show_action(await _find_action(self._db, sql.get, request.id))
        seq, offset = resume_at(page)
        rows = await self._db.all(
            sql.events, action_id=action.id, seq=seq, offset=offset, length=MAX_RESULT_CHARACTERS, limit=page.size
        )
        events, cursor = fill_with_pieces(page, {row["seq"]: from_row(pb.Event, row) for row in rows}, action)
        return pb.ListActionsResponse(actions=[action], events=events, next_cursor=cursor)


async def _find_action(db: Querier, query: Query, reference: str) -> Row:
    if action := await db.first(query, id=normal_id(reference)):
        return action
    raise not_found("action", reference, "list_actions")
