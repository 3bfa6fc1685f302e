"""The OAuth endpoints: discovery, registration, authorization, tokens and revocation."""

from collections.abc import Awaitable, Callable

from mcp.server.auth import routes as sdk
from mcp.server.auth.handlers.authorize import AuthorizationHandler
from mcp.server.auth.handlers.metadata import MetadataHandler, ProtectedResourceMetadataHandler
from mcp.server.auth.handlers.register import RegistrationHandler
from mcp.server.auth.handlers.revoke import RevocationHandler
from mcp.server.auth.handlers.token import TokenErrorResponse, TokenHandler
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.server.transport_security import RequestBodyLimitMiddleware
from mcp.shared.auth import ProtectedResourceMetadata
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from recalld_core.runtime import Runtime
from recalld_gateway.dashboard.sign_in import SignIn
from recalld_gateway.oauth.apps import AppAuthenticator
from recalld_gateway.oauth.consent import Consent
from recalld_gateway.oauth.issuer import ACCESS_SCOPE, SCOPES, Issuer
from recalld_gateway.oauth.paths import SdkPath
from recalld_gateway.oauth.provider import Provider

# Anyone can post to these routes.
_MAX_BODY_BYTES = 16 << 10


def oauth_routes(runtime: Runtime, issuer: Issuer) -> list[Route]:
    peers = runtime.peers
    provider, authenticator = Provider(peers, issuer), AppAuthenticator(peers)
    tokens = TokenHandler(provider, authenticator)

    async def token(request: Request) -> Response:
        # The SDK reads `resource` here, but does not check it.
        objection = issuer.objection_to((await request.form()).get("resource"))
        refusal = TokenErrorResponse(error="invalid_target", error_description=objection)
        response: Response = tokens.response(refusal) if objection else await tokens.handle(request)
        return response

    registration = RegistrationHandler(provider, ClientRegistrationOptions(default_scopes=SCOPES))
    return [
        *_discovery(issuer),
        _route(SdkPath.REGISTRATION, registration.handle, "POST"),
        _route(SdkPath.AUTHORIZATION, AuthorizationHandler(provider).handle, "GET"),
        _route(SdkPath.CONSENT, SignIn(runtime).required(Consent(peers, issuer).page), "GET", "POST"),
        _route(SdkPath.TOKEN, token, "POST"),
        _route(SdkPath.REVOCATION, RevocationHandler(provider, authenticator).handle, "POST"),
    ]


def _discovery(issuer: Issuer) -> list[Route]:
    # Issuers are compared as text, and only the SDK's own models leave a URL without a final slash.
    url = AuthSettings.model_validate({"issuer_url": issuer.url, "resource_server_url": None}).issuer_url
    registration = ClientRegistrationOptions(enabled=True, valid_scopes=SCOPES)
    server = MetadataHandler(sdk.build_metadata(url, None, registration, RevocationOptions(enabled=True)))
    about = {"resource": issuer.resource, "authorization_servers": [url], "scopes_supported": [ACCESS_SCOPE]}
    resource = ProtectedResourceMetadataHandler(ProtectedResourceMetadata.model_validate(about))
    return [
        _route(SdkPath.SERVER_METADATA, server.handle, "GET"),
        _route(SdkPath.MCP_METADATA, resource.handle, "GET"),
        _route(SdkPath.RESOURCE_METADATA, resource.handle, "GET"),
    ]


def _route(path: SdkPath, handler: Callable[[Request], Awaitable[Response]], *methods: str) -> Route:
    return Route(path, handler, methods=methods, middleware=[Middleware(RequestBodyLimitMiddleware, _MAX_BODY_BYTES)])
