"""The page on which a signed-in user allows an app, or turns it down."""

from mcp.server.auth.provider import construct_redirect_uri
from mcp.shared.auth import InvalidRedirectUriError
from pydantic import AnyUrl
from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from recalld.errors import Code, RecalldError
from recalld.v1.grants_pb2 import CodeTerms, CreateGrantRequest
from recalld_core.peers import Peers
from recalld_gateway.dashboard.rendering import render
from recalld_gateway.dashboard.sign_in import Visitor
from recalld_gateway.oauth.apps import RegisteredApp, find_app, is_loopback
from recalld_gateway.oauth.issuer import Issuer


class Consent:
    def __init__(self, peers: Peers, issuer: Issuer) -> None:
        self._peers = peers
        self._issuer = issuer

    async def page(self, request: Request, visitor: Visitor) -> Response:
        asked = request.query_params
        app, redirect_uri = await self._app_and_way_back(asked)
        if request.method != "POST":
            context = {"app": app.client_name, "host": redirect_uri.host, "local": is_loopback(redirect_uri)}
            # Browsers apply this to each redirect after the post, and an app's callback may send the user on.
            return render("consent.html", context | {"visitor": visitor}, form_action="*")

        answer = {"error": "access_denied"}
        if visitor.form.get("decision") == "allow":
            grant = CreateGrantRequest(
                app_id=app.client_id,
                resource=self._issuer.resource,
                read_only=visitor.form.get("access") != "write",
                terms=CodeTerms(
                    code_challenge=asked.get("code_challenge", ""),
                    redirect_uri=str(redirect_uri),
                    redirect_uri_provided_explicitly="redirect_uri" in asked,
                ),
            )
            answer = {"code": (await self._peers.profiles.CreateGrant(grant)).code}
        way_back = construct_redirect_uri(str(redirect_uri), **answer, state=asked.get("state"))
        return RedirectResponse(way_back, 303, {"Cache-Control": "no-store"})

    async def _app_and_way_back(self, asked: QueryParams) -> tuple[RegisteredApp, AnyUrl]:
        """Checked again here, since anyone can write a link to this page."""
        message = "This request is not valid, or has expired. Connect again from the app."
        refusal = RecalldError(Code.INVALID_ARGUMENT, message)
        app = await find_app(self._peers, asked.get("client_id", ""))
        if app is None:
            raise refusal
        try:
            return app, app.validate_redirect_uri(AnyUrl(asked["redirect_uri"]) if "redirect_uri" in asked else None)
        except (InvalidRedirectUriError, ValueError):
            raise refusal from None
