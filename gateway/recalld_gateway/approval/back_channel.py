"""Ask a 2025 client a question in the middle of its call to `/mcp`, with no session kept.

Such a client says only at `initialize` that it can ask, so it gets a session id that says so. A call that needs
a person turns its reply into an event stream and puts the question there. The answer is a request of its own,
which may reach any replica.
"""

import asyncio
import json
import secrets
import time
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Send

from recalld_core.caller import Caller
from recalld_gateway.approval.answers import Answers
from recalld_gateway.approval.elicitation import Answer, Question, can_ask, is_yes
from recalld_gateway.approval.step import ANSWER_SECONDS
from recalld_gateway.web import read_body

_SESSION_HEADER = "mcp-session-id"
_ASKING_SESSION = "asks-"
_EVENT_STREAM = "text/event-stream"
# A handshake or an answer is small, and a large call is not parsed twice.
_MAX_PEEK_BYTES = 1 << 16
# Proxies close a stream that stays quiet.
_KEEP_ALIVE_SECONDS = 15


class BackChannel:
    """Stands between one HTTP request and the SDK, which replies in JSON alone."""

    def __init__(self, request: Request, send: Send, owner: Caller, answers: Answers) -> None:
        self._request = request
        self._send = send
        self._owner = owner
        self._answers = answers
        self._unread: list[Message] = []
        self._added_headers: list[tuple[bytes, bytes]] = []
        self._streaming = False

    @property
    def can_ask(self) -> bool:
        headers = self._request.headers
        takes_events = any(kind in headers.get("accept", "") for kind in (_EVENT_STREAM, "*/*"))
        return takes_events and headers.get(_SESSION_HEADER, "").startswith(_ASKING_SESSION)

    async def serve(self, sdk: ASGIApp) -> None:
        body = await read_body(self._request)
        self._unread.append({"type": "http.request", "body": body})
        match _peek(body):
            case {"method": "initialize", "params": {"capabilities": capabilities}} if can_ask(capabilities):
                session = _ASKING_SESSION + secrets.token_hex(16)
                self._added_headers.append((_SESSION_HEADER.encode(), session.encode()))
            case {"id": str(name), **reply} if "method" not in reply and self.can_ask:
                kept = await self._answers.put(self._owner, name, Answer("", is_yes(reply.get("result"))))
                await Response(status_code=202 if kept else 503)(self._request.scope, self._receive, self._send)
                return
        await sdk(self._request.scope, self._receive, self._pass_on)

    async def ask(self, question: Question) -> Answer:
        """No answer in time, and a client that has left, count as no."""
        name = f"approval-{secrets.token_hex(16)}"
        waiting = asyncio.create_task(self._answers.wait_for(self._owner, name))
        give_up = time.monotonic() + ANSWER_SECONDS
        try:
            await self._send_event(json.dumps({"jsonrpc": "2.0", "id": name, **question.as_request()}).encode())
            while time.monotonic() < give_up and not await self._request.is_disconnected():
                if (await asyncio.wait([waiting], timeout=_KEEP_ALIVE_SECONDS))[0]:
                    return Answer(question.state, waiting.result().yes)
                await self._send({"type": "http.response.body", "body": b": waiting\n\n", "more_body": True})
        finally:
            waiting.cancel()
        return Answer(question.state, yes=False)

    async def _receive(self) -> Message:
        return self._unread.pop() if self._unread else await self._request.receive()

    async def _pass_on(self, message: Message) -> None:
        if message["type"] != "http.response.start":
            await (self._send_event(message.get("body", b""), last=True) if self._streaming else self._send(message))
        elif not self._streaming:
            await self._send({**message, "headers": [*message["headers"], *self._added_headers]})

    async def _send_event(self, data: bytes, *, last: bool = False) -> None:
        if not self._streaming:
            self._streaming = True
            headers = {"content-type": _EVENT_STREAM, "cache-control": "no-store", "x-accel-buffering": "no"}
            encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
            await self._send({"type": "http.response.start", "status": 200, "headers": encoded})
        event = b"event: message\ndata: %b\n\n" % data
        await self._send({"type": "http.response.body", "body": event, "more_body": not last})


def _peek(body: bytes) -> Any:
    try:
        return json.loads(body) if len(body) <= _MAX_PEEK_BYTES else None
    except (ValueError, RecursionError):
        return None  # The SDK words the refusal.
