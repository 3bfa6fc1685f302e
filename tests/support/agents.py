"""Real MCP clients, as agents use them."""

import asyncio
import json
import uuid
from contextlib import AsyncExitStack
from pathlib import Path

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from recalld_core.home import Home
from recalld_core.limits import MAX_RESULT_CHARACTERS
from tests.support.installation import RECALLD

# The tools that have succeeded in this run of the tests.
TOOLS_USED = set()


class Agent:
    """`await agent.fact_add(content="…")` calls a tool and returns its JSON; an error fails the test."""

    def __init__(self, client, folder=None):
        self.client = client
        self.folder = folder

    def __getattr__(self, tool):
        return lambda **arguments: self.call(tool, **arguments)

    async def attempt(self, tool, /, **arguments):
        """The tool's JSON, which holds `error` if it was refused."""
        result = await self.client.call_tool(tool, arguments)
        text = result.content[0].text
        assert len(text) <= MAX_RESULT_CHARACTERS
        body = json.loads(text)
        assert result.is_error == ("error" in body), text
        if not result.is_error:
            TOOLS_USED.add(tool)
        return body

    async def call(self, tool, /, **arguments):
        body = await self.attempt(tool, **arguments)
        assert "error" not in body, body
        return body

    async def refused(self, tool, /, **arguments):
        body = await self.attempt(tool, **arguments)
        assert "error" in body, body
        return body["error"]

    async def pages(self, tool, /, **arguments):
        pages = [await self.call(tool, **arguments)]
        while "nextCursor" in pages[-1]:
            pages.append(await self.call(tool, **arguments, cursor=pages[-1]["nextCursor"]))
        return pages

    async def remember(self, content, **arguments):
        """Add a fact and return its id."""
        return (await self.call("fact_add", content=content, **arguments))["fact"]["id"]

    async def recalled(self, query, **arguments):
        """The ids of a recall's hits, in order."""
        return [hit["id"] for hit in (await self.call("recall", query=query, **arguments))["hits"]]


class User:
    """One account, on a machine whose home folder is `home`. Its agents last until `close`."""

    def __init__(self, server, home, account, key):
        self.server = server
        self.home = home
        self.account = account
        self.key = key
        self._done = asyncio.Event()
        self._connections = []

    @classmethod
    async def create(cls, server, home, *, account=None, read_only=False):
        """Sign in as `recalld login` does, so that tests share a server and nothing else."""
        account = account or uuid.uuid4().hex
        user = cls(server, Path(home), account, await server.new_key(account, read_only=read_only))
        login = Home(user.home / ".recalld").login
        login.parent.mkdir(parents=True)
        login.write_text(json.dumps({"url": server.url, "key": user.key}))
        return user

    @property
    def env(self):
        """The environment for this user's `recalld` commands."""
        return self.server.env | {"HOME": str(self.home), "RECALLD_HOME": str(self.home / ".recalld")}

    def folder(self, path):
        folder = self.home / path
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    async def agent(self, folder="project", *flags, env=None, **client_options):
        """An agent on `recalld mcp`, launched in a folder. `mode="legacy"` picks the 2025 protocol."""
        folder = self.folder(folder)
        bridge = StdioServerParameters(command=RECALLD, args=["mcp", *flags], cwd=folder, env=self.env | (env or {}))
        return Agent(await self._hold(lambda _: Client(bridge, **client_options)), folder)

    async def chat(self, **client_options):
        """An agent on streamable HTTP, which has no folder and no session."""

        def client(stack):
            http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {self.key}"}, timeout=120, trust_env=False)
            stack.push_async_callback(http.aclose)
            return Client(streamable_http_client(f"{self.server.url}/mcp", http_client=http), **client_options)

        return Agent(await self._hold(client))

    async def close(self):
        self._done.set()
        await asyncio.gather(*self._connections)

    async def _hold(self, make_client):
        # The SDK's client must be opened and closed by one task.
        opened = asyncio.get_running_loop().create_future()

        async def hold():
            async with AsyncExitStack() as stack:
                opened.set_result(await stack.enter_async_context(make_client(stack)))
                await self._done.wait()

        self._connections.append(asyncio.create_task(hold()))
        await asyncio.wait([opened, self._connections[-1]], return_when=asyncio.FIRST_COMPLETED)
        return opened.result() if opened.done() else self._connections.pop().result()
