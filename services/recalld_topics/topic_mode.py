"""Topic mode: the topic that a session files its writes under.

A session keeps its topic until it ends, however long it sleeps. To other sessions it is live only while it
gives signs of life, since one that crashes never says that it has ended.
"""

from datetime import timedelta

from recalld.errors import Code, RecalldError, not_found
from recalld.v1 import topics_pb2 as pb
from recalld.v1.place_pb2 import Place
from recalld_core.caller import caller
from recalld_core.database import Querier, Row
from recalld_core.queries import Queries
from recalld_topics.filing import find_topic, lookup_topics
from recalld_topics.store import Store

sql = Queries(__name__)

_LIVE_FOR = timedelta(minutes=30)
_FORGOTTEN_AFTER = timedelta(days=90)


class TopicMode:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._db = store.db

    async def enter_topic(self, request: pb.EnterTopicRequest) -> pb.EnterTopicResponse:
        session = caller().session_id
        if not session:
            message = "This connection is no session, so it has no topic mode. Pass `topicId` with each write instead."
            raise RecalldError(Code.SESSION_REQUIRED, message)
        topic = await find_topic(self._db, request.id)
        await self._db.run(sql.forget, age=_FORGOTTEN_AFTER)
        if not await self._db.first(sql.enter, session=session, id=topic["id"], repository=_repository(request.place)):
            raise not_found("topic", request.id, "list_topics")
        return pb.EnterTopicResponse(topic=await self._store.show_topic(topic))

    async def exit_topic(self, request: pb.ExitTopicRequest) -> pb.ExitTopicResponse:
        topic = await self._db.first(sql.leave, session=caller().session_id)
        if topic is None:
            return pb.ExitTopicResponse(message="This session was in no topic.")
        message = "Left the topic. Refresh its summary with update_topic: what was found, and what remains."
        return pb.ExitTopicResponse(topic=await self._store.show_topic(topic), message=message)

    async def get_current_topic(self, request: pb.GetCurrentTopicRequest) -> pb.GetCurrentTopicResponse:
        own = topic_id = await self._own_topic_id()
        if not own and (repository := _repository(request.place)):
            neighbours = await self._db.column(sql.of_live_sessions, repository=repository, live_for=_LIVE_FOR)
            topic_id = next(iter(neighbours), "")
        if topic := (await lookup_topics(self._db, filter(None, [topic_id]))).get(topic_id):
            return pb.GetCurrentTopicResponse(topic=await self._store.show_topic(topic), this_session=bool(own))
        return pb.GetCurrentTopicResponse()

    async def get_session_topic(self, request: pb.GetSessionTopicRequest) -> pb.GetSessionTopicResponse:
        return pb.GetSessionTopicResponse(topic_id=await self._own_topic_id())

    async def _own_topic_id(self) -> str:
        mode = await note_sign_of_life(self._db)
        return mode["topic_id"] if mode and mode["profile_id"] == caller().profile_id else ""


async def note_sign_of_life(db: Querier) -> Row | None:
    """Keep the caller's session live, and give its topic mode if it has one."""
    mode = await db.first(sql.mode, session=caller().session_id)
    if mode and mode["due"]:
        await db.run(sql.note_sign_of_life, session=caller().session_id)
    return mode


async def end_topic_mode(db: Querier) -> None:
    await db.run(sql.leave, session=caller().session_id)


def _repository(place: Place) -> str:
    """The same for a repository's worktrees and clones."""
    return place.remote or place.repository or place.folder
