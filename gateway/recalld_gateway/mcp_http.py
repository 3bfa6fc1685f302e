"""`/mcp`: streamable HTTP in both protocol eras. It keeps no session, so any replica can answer."""

from dataclasses import replace
from functools import partial
from typing import Any

import mcp_types
from mcp.server import Server, ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from recalld import VERSION
from recalld.errors import RecalldError
from recalld_core.auth import Authenticator
from recalld_core.limits import MAX_MESSAGE_BYTES
from recalld_gateway import read_catalogue
from recalld_gateway.approval.answers import Answers
from recalld_gateway.approval.back_channel import BackChannel
from recalld_gateway.approval.elicitation import Asking, asking_in
from recalld_gateway.oauth.issuer import Issuer
from recalld_gateway.origin import Origin
from recalld_gateway.tool_calls import ToolRunner
from recalld_gateway.web import key_owner, refusal

Context = ServerRequestContext[Any, Any]


class McpOverHttp:
    def __init__(
        self, runner: ToolRunner, authenticator: Authenticator, answers: Answers, issuer: Issuer | None
    ) -> None:
        self._resource, self._challenge = (issuer.resource, issuer.challenge) if issuer else ("", "Bearer")
        self._answers = answers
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
        request = Request(scope, receive)
        try:
            owner = await key_owner(request, self._authenticator, self._resource)
        except RecalldError as error:
            await refusal(error, challenge=self._challenge)(scope, receive, send)
            return
        scope["recalld.origin"] = Origin(caller=replace(owner, surface="mcp"))
        channel = scope["recalld.channel"] = BackChannel(request, send, owner, self._answers)
        await channel.serve(self.sessions.handle_request)

    async def _list_tools(self, context: Context, params: object) -> mcp_types.ListToolsResult:
        return mcp_types.ListToolsResult(tools=self._tools)

    async def _call_tool(
        self, context: Context, params: mcp_types.CallToolRequestParams
    ) -> mcp_types.CallToolResult | mcp_types.InputRequiredResult:
        assert context.request
        run = partial(self._runner.run, params.name, params.arguments, context.request.scope["recalld.origin"])
        if context.protocol_version in HANDSHAKE_PROTOCOL_VERSIONS:
            channel: BackChannel = context.request.scope["recalld.channel"]
            result = await run(Asking(channel.can_ask))
            if result.question:
                result = await run(Asking(answer=await channel.ask(result.question)))
        else:
            result = await run(asking_in(dict(context.params or {})))
            if result.question:
                return mcp_types.InputRequiredResult.model_validate(result.question.as_result())
        return mcp_types.CallToolResult(content=[mcp_types.TextContent(text=result.text)], is_error=result.is_error)
