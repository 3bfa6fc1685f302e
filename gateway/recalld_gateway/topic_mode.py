"""In topic mode, a write that names no topic is filed under its session's."""

from typing import Any

from recalld.v1.topics_pb2 import GetSessionTopicRequest
from recalld_core.caller import caller
from recalld_core.peers import Peers
from recalld_gateway.tool_calls import Proceed, ToolCall

_FILED_TOOLS = ("fact_add", "add_knowledge", "log_action", "add_event")


class TopicFiling:
    def __init__(self, peers: Peers) -> None:
        self._topics = peers.topics

    async def __call__(self, call: ToolCall, proceed: Proceed) -> Any:
        if call.name in _FILED_TOOLS and caller().session_id and not (call.request.topic_id or _opts_out(call)):
            mode = await self._topics.GetSessionTopic(GetSessionTopicRequest())
            call.request.topic_id.extend(filter(None, [mode.topic_id]))
        return await proceed()


def _opts_out(call: ToolCall) -> bool:
    """An empty list says "under no topic". Models send null and "" for an argument that they mean to leave out."""
    given = call.arguments if isinstance(call.arguments, dict) else {}
    return any(given.get(name) in ([], "[]") for name in ("topicId", "topic_id"))
