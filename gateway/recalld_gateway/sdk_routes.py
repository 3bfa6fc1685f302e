"""`/mcp` and its OAuth routes. The MCP SDK takes 30 MiB and half a second to import, and the bridge needs neither."""

import asyncio
import importlib

from starlette.routing import Route, Router
from starlette.types import Receive, Scope, Send

from recalld_core.runtime import Runtime
from recalld_gateway.approval.answers import Answers
from recalld_gateway.oauth.paths import SdkPath
from recalld_gateway.tool_calls import ToolRunner


class SdkRoutes:
    def __init__(self, runtime: Runtime, runner: ToolRunner, answers: Answers) -> None:
        self._runtime = runtime
        self._runner = runner
        self._answers = answers
        self._routes: list[Route] = []
        self._wanted = asyncio.Event()
        self._ready = asyncio.Event()
        runtime.keep_running(self._serve)

    async def routes(self) -> list[Route]:
        """A server with a public URL is there for these, and loads them at once. Others wait for a first request."""
        return await self._load() if self._runtime.settings.public_url else [Route(path, self) for path in SdkPath]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await Router(await self._load())(scope, receive, send)

    async def _load(self) -> list[Route]:
        self._wanted.set()
        await self._ready.wait()
        return self._routes

    async def _serve(self) -> None:
        await self._wanted.wait()
        await asyncio.to_thread(importlib.import_module, "mcp.server")
        from recalld_gateway.mcp_http import McpOverHttp
        from recalld_gateway.oauth.issuer import Issuer
        from recalld_gateway.oauth.routes import oauth_routes

        runtime = self._runtime
        issuer = Issuer.of(runtime.settings)
        mcp = McpOverHttp(self._runner, runtime.authenticator, self._answers, issuer)
        async with mcp.sessions.run():
            self._routes = [Route(SdkPath.MCP, mcp), *(oauth_routes(runtime, issuer) if issuer else [])]
            self._ready.set()
            await asyncio.Future()
