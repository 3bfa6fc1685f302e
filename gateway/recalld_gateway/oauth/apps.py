"""OAuth clients: where they may send a user back to, and how they prove who they are."""

import base64
from urllib.parse import unquote

from mcp.server.auth.middleware.client_auth import AuthenticationError, ClientAuthenticator
from mcp.shared.auth import OAuthClientInformationFull
from pydantic import AnyUrl
from starlette.requests import Request

from recalld.v1.grants_pb2 import FindAppRequest
from recalld_core.peers import Peers
from recalld_gateway.oauth.issuer import SCOPES
from recalld_gateway.web import LOOPBACK_HOSTS


def is_loopback(uri: AnyUrl) -> bool:
    return (uri.host or "").strip("[]") in LOOPBACK_HOSTS


def is_safe_redirect(uri: AnyUrl) -> bool:
    private = uri.scheme == "https" or (uri.scheme == "http" and is_loopback(uri))
    return private and uri.fragment is None and not uri.username and not uri.password


class RegisteredApp(OAuthClientInformationFull):
    authenticated: bool

    def validate_redirect_uri(self, redirect_uri: AnyUrl | None) -> AnyUrl:
        """A program on the user's machine listens on whatever port is free (RFC 8252, section 7.3)."""
        loopback = redirect_uri and is_loopback(redirect_uri) and is_safe_redirect(redirect_uri)
        if redirect_uri and loopback and _portless(redirect_uri) in map(_portless, self.redirect_uris or []):
            return redirect_uri
        return super().validate_redirect_uri(redirect_uri)

    def validate_scope(self, requested_scope: str | None) -> list[str]:
        """Every grant has the same scopes, and the token response says so (RFC 6749, section 3.3)."""
        return SCOPES


def _portless(uri: AnyUrl) -> tuple[str | None, ...]:
    return uri.scheme, uri.host, uri.path or "/", uri.query


async def find_app(peers: Peers, app_id: str, secret: str = "") -> RegisteredApp | None:
    if not app_id.isprintable():
        return None
    found = await peers.profiles.FindApp(FindAppRequest(id=app_id, secret=secret))
    if not found.HasField("app"):
        return None
    return RegisteredApp.model_validate(
        {
            "client_id": found.app.id,
            "client_name": found.app.name,
            "redirect_uris": list(found.app.redirect_uris),
            "authenticated": found.authenticated,
        }
    )


class AppAuthenticator(ClientAuthenticator):
    """In place of the SDK's, which needs each app's secret stored in the clear."""

    def __init__(self, peers: Peers) -> None:
        self._peers = peers

    async def authenticate_request(self, request: Request) -> OAuthClientInformationFull:
        app = await find_app(self._peers, *await _credentials(request))
        if app is None or not app.authenticated:
            raise AuthenticationError("This client is unknown or expired, or its secret is wrong. Register again.")
        return app


async def _credentials(request: Request) -> tuple[str, str]:
    scheme, _, encoded = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "basic":
        form = await request.form()
        return str(form.get("client_id", "")), str(form.get("client_secret", ""))
    try:
        app_id, _, secret = base64.b64decode(encoded).decode().partition(":")
    except ValueError:
        raise AuthenticationError("The Basic credentials are not valid Base64.") from None
    return unquote(app_id), unquote(secret)
