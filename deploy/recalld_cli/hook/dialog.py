"""Two events of recalld's own, for a client that refuses elicitation and asks about a rule in its own dialog."""

import json

from recalld_cli.client import Client
from recalld_gateway.sessions.events import Answer, Event, answer

EVENTS = ("ApprovalQuestion", "ApprovalAnswer")


def relay(event: Event, client: Client) -> Answer:
    """Fetch the question for a coming call, or leave the user's answer where that call will find it."""
    if event.name == "ApprovalAnswer":
        body = {**event.tool_input, "toolUseId": event.tool_use_id}
        client.post("/api/approval/answer", json.dumps(body).encode())
        return {}
    origin = client.origin() | {"session": event.session_id, "toolUseId": event.tool_use_id}
    body = {"name": event.tool.rpartition("__")[2], "arguments": event.tool_input, "origin": origin}
    status, reply = client.post("/api/approval/question", json.dumps(body).encode())
    return answer(event, **json.loads(reply)) if status == 200 else {}
