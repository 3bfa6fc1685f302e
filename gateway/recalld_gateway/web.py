"""What every HTTP route shares: the Host and Origin check, keys, bounded bodies and the form of errors."""

from collections.abc import Iterable
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.requests import HTTPConnection, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from recalld.errors import Code, RecalldError, quoted, too_large
from recalld_core.auth import Authenticator, bearer_secret
from recalld_core.caller import Caller
from recalld_core.limits import MAX_MESSAGE_BYTES
from recalld_gateway.tool_calls import ToolResult

HEALTH_PATH = "/healthz"
LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")
_STATUSES = {
    Code.UNAUTHENTICATED: 401,
    Code.PERMISSION_DENIED: 403,
    Code.NOT_FOUND: 404,
    Code.TOO_LARGE: 413,
    Code.INTERNAL: 500,
}


def status_of(error: RecalldError) -> int:
    return 503 if error.transient else _STATUSES.get(error.code, 400)


def refusal(error: RecalldError, status: int | None = None, *, challenge: str = "Bearer") -> Response:
    status = status or status_of(error)
    headers = {"WWW-Authenticate": challenge} if status == 401 else None
    return Response(ToolResult.refusal(error).text, status, headers, media_type="application/json")


async def key_owner(request: HTTPConnection, authenticator: Authenticator, resource: str = "") -> Caller:
    return await authenticator.owner_of(bearer_secret(request.headers.get("authorization", "")), resource)


async def read_body(request: Request) -> bytes:
    chunks, size = [], 0
    async for chunk in request.stream():
        chunks.append(chunk)
        size += len(chunk)
        if size > MAX_MESSAGE_BYTES:
            raise too_large("arguments", MAX_MESSAGE_BYTES, "bytes")
    return b"".join(chunks)


class SameSiteOnly:
    """Refuse requests for a foreign Host, which DNS rebinding sends, and from another site's pages."""

    def __init__(self, app: ASGIApp, hosts: Iterable[str]) -> None:
        self._app = app
        self._hosts = {host.lower() for host in hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # A cluster's probes address a pod by its IP, and health gives nothing away.
        checked = scope["type"] == "http" and scope["path"] != HEALTH_PATH
        objection = self._objection(Headers(scope=scope)) if checked else None
        await (objection or self._app)(scope, receive, send)

    def _objection(self, headers: Headers) -> Response | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        if _host_name(host) not in self._hosts:
            message = f"This server does not answer as {quoted(host)}. Set RECALLD_PUBLIC_URL to its address."
            return refusal(RecalldError(Code.PERMISSION_DENIED, message), 421)
        if origin is not None and origin.lower().partition("://")[2] != host:
            return refusal(RecalldError(Code.PERMISSION_DENIED, "Requests from other sites are refused."))
        return None


def _host_name(host: str) -> str | None:
    try:
        return urlsplit(f"//{host}").hostname
    except ValueError:
        return None
