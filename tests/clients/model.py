"""A model that a test plays by hand, behind the Anthropic Messages API."""

import asyncio
import json
import re
import uuid
from contextlib import contextmanager

import uvicorn
from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

PATIENCE = 180


def texts_in(content):
    if isinstance(content, str):
        return [content]
    return [text for block in content for text in texts_in(block.get("text") or block.get("content") or [])]


class Turn:
    """One request of the client, which waits until the test answers it."""

    def __init__(self, body):
        self.body = body
        self.reply = asyncio.get_running_loop().create_future()

    @property
    def text(self):
        return "\n".join(texts_in(self.body.get("system", [])) + texts_in(self.body["messages"]))

    @property
    def notice(self):
        """The latest notice in the conversation."""
        return re.findall(r"<recalld(?: [^\n]*)?>\n.*?\n</recalld>", self.text, re.DOTALL)[-1]

    def result(self, call_id):
        blocks = (block for message in self.body["messages"] for block in message["content"])
        [result] = (block for block in blocks if isinstance(block, dict) and block.get("tool_use_id") == call_id)
        return "\n".join(texts_in([result]))

    def say(self, text="Done."):
        self.reply.set_result([{"type": "text", "text": text}])

    def call(self, *calls):
        """Answer with tool calls, each a (name, input), and return their ids."""
        blocks = [{"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": n, "input": i} for n, i in calls]
        self.reply.set_result(blocks)
        return [block["id"] for block in blocks]


class Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self):
        yield


class Model:
    def __init__(self, listener):
        self._turns = asyncio.Queue()
        app = Starlette(routes=[Route("/v1/messages", self._messages, methods=["POST"])])
        config = uvicorn.Config(app, lifespan="off", ws="none", log_level="critical", timeout_graceful_shutdown=1)
        self._server = Server(config)
        self._serving = asyncio.create_task(self._server.serve([listener]))

    async def turn(self):
        return await asyncio.wait_for(self._turns.get(), PATIENCE)

    async def use(self, turn, *calls):
        """Make tool calls. Returns the next turn, and the text of each result as the model gets it."""
        ids = turn.call(*calls)
        following = await self.turn()
        return following, [following.result(call_id) for call_id in ids]

    async def close(self):
        self._server.should_exit = True
        await self._serving

    async def _messages(self, request):
        turn = Turn(await request.json())
        # A request without tools is the client's own business, such as a title for the session.
        if turn.body.get("tools"):
            self._turns.put_nowait(turn)
        else:
            turn.say("Untitled")
        blocks = await turn.reply
        usage = {"input_tokens": 1, "output_tokens": 1}
        start = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "usage": usage}
        start["model"] = turn.body["model"]
        end = {"stop_reason": "tool_use" if blocks[0]["type"] == "tool_use" else "end_turn"}
        if not turn.body.get("stream"):
            return JSONResponse(start | end | {"content": blocks})
        events = [("message_start", {"message": start | {"content": []}})]
        for index, block in enumerate(blocks):
            events += [(name, {"index": index, **fields}) for name, fields in streamed(block)]
        events += [("message_delta", {"delta": end, "usage": usage}), ("message_stop", {})]
        lines = (f"event: {name}\ndata: {json.dumps({'type': name, **fields})}\n\n" for name, fields in events)
        return Response("".join(lines), media_type="text/event-stream")


def streamed(block):
    key, empty = ("text", "") if block["type"] == "text" else ("input", {})
    yield "content_block_start", {"content_block": block | {key: empty}}
    if key == "text":
        yield "content_block_delta", {"delta": {"type": "text_delta", "text": block[key]}}
    else:
        yield "content_block_delta", {"delta": {"type": "input_json_delta", "partial_json": json.dumps(block[key])}}
    yield "content_block_stop", {}
