"""`/mcp`: streamable HTTP in both protocol eras. It keeps no session, so any replica can answer."""

from dataclasses import replace
from typing import Any

import mcp_types
from mcp.server import Server, ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.requests import HTTPConnection
from starlette.types import Receive, Scope, Send

from recalld import VERSION
from recalld_core.auth import Authenticator
from recalld_core.limits import MAX_MESSAGE_BYTES
from recalld_gateway import read_catalogue
from recalld_gateway.origin import Origin
from recalld_gateway.tool_calls import ToolRunner
from recalld_gateway.web import key_owner

Context = ServerRequestContext[Any, Any]


class McpOverHttp:
    def __init__(self, runner: ToolRunner, authenticator: Authenticator) -> None:
        self._runner = runner
        self._authenticator = authenticator
        catalogue = read_catalogue()
        self._tools = [mcp_types.Tool.model_validate(tool) for tool in catalogue["tools"]]
        server: Server[Any] = Server(
            "recalld",
            version=VERSION,
            instructions=catalogue["instructions"],
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            get_tool_input_schema={tool.name: tool.input_schema for tool in self._tools}.get,
        )
        self.sessions = StreamableHTTPSessionManager(
            server,
            json_response=True,
            stateless=True,
            # SameSiteOnly makes this check, for every route.
            security_settings=TransportSecuritySettings(enable_dns_rebinding_protection=False),
            max_request_body_size=MAX_MESSAGE_BYTES,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        owner = await key_owner(HTTPConnection(scope), self._authenticator)
        scope["recalld.origin"] = Origin(caller=replace(owner, surface="mcp"))
        await self.sessions.handle_request(scope, receive, send)

    async def _list_tools(self, context: Context, params: object) -> mcp_types.ListToolsResult:
        return mcp_types.ListToolsResult(tools=self._tools)

    async def _call_tool(self, context: Context, params: mcp_types.CallToolRequestParams) -> mcp_types.CallToolResult:
        assert context.request
        result = await self._runner.run(params.name, params.arguments, context.request.scope["recalld.origin"])
        return mcp_types.CallToolResult(content=[mcp_types.TextContent(text=result.text)], is_error=result.is_error)
