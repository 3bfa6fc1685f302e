"""The storage behind the SDK's handlers, which is the profiles service."""

import math
import re
from urllib.parse import urlencode

from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    AuthorizationParams,
    AuthorizeError,
    OAuthAuthorizationServerProvider,
    RefreshToken,
    RegistrationError,
    TokenError,
)
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from pydantic import AnyUrl

from recalld.errors import Code, RecalldError
from recalld.v1 import grants_pb2 as pb
from recalld_core.caller import Caller, acting_as
from recalld_core.peers import Peers
from recalld_core.text import one_line
from recalld_gateway.oauth.apps import RegisteredApp, find_app, is_safe_redirect
from recalld_gateway.oauth.issuer import SCOPES, Issuer
from recalld_gateway.oauth.paths import SdkPath

_S256_CHALLENGE = re.compile(r"[\w-]{43}", re.ASCII)


class Provider(OAuthAuthorizationServerProvider[AuthorizationCode, RefreshToken, AccessToken]):
    def __init__(self, peers: Peers, issuer: Issuer) -> None:
        self._peers = peers
        self._issuer = issuer

    async def get_client(self, client_id: str) -> RegisteredApp | None:
        return await find_app(self._peers, client_id)

    async def register_client(self, client_info: OAuthClientInformationFull) -> None:
        uris = client_info.redirect_uris or []
        if not uris or not all(map(is_safe_redirect, uris)):
            problem = "Each redirect URI must be HTTPS, or HTTP on loopback, with no fragment, user or password."
            raise RegistrationError("invalid_redirect_uri", problem)
        # Invisible characters could reorder the words around the name on the consent page.
        name = one_line("".join(c if c.isprintable() else " " for c in client_info.client_name or ""), 100)
        app = pb.App(id=client_info.client_id, name=name or "Unnamed app", redirect_uris=map(str, uris))
        try:
            await self._peers.profiles.RegisterApp(
                pb.RegisterAppRequest(app=app, secret=client_info.client_secret or "")
            )
        except RecalldError as error:
            if error.code == Code.TOO_LARGE:
                raise RegistrationError("invalid_client_metadata", error.message) from None
            raise

    async def authorize(self, client: OAuthClientInformationFull, params: AuthorizationParams) -> str:
        """The consent page's address. It carries the request, so nothing is stored for a stranger's visit."""
        if objection := self._issuer.objection_to(params.resource):
            raise AuthorizeError("invalid_target", objection)
        if not _S256_CHALLENGE.fullmatch(params.code_challenge):
            raise AuthorizeError("invalid_request", "code_challenge must be a SHA-256 hash in unpadded Base64url.")
        request = {
            "client_id": client.client_id,
            "code_challenge": params.code_challenge,
            "redirect_uri": params.redirect_uri if params.redirect_uri_provided_explicitly else None,
            "state": params.state,
        }
        return f"{SdkPath.CONSENT}?{urlencode({name: value for name, value in request.items() if value is not None})}"

    async def load_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: str
    ) -> AuthorizationCode | None:
        found = await self._peers.profiles.FindGrant(pb.FindGrantRequest(code=authorization_code))
        if not found.HasField("grant"):
            return None
        return AuthorizationCode(
            code=authorization_code,
            client_id=found.grant.app_id,
            scopes=SCOPES,
            # The service finds no code that has expired.
            expires_at=math.inf,
            code_challenge=found.terms.code_challenge,
            redirect_uri=AnyUrl(found.terms.redirect_uri),
            redirect_uri_provided_explicitly=found.terms.redirect_uri_provided_explicitly,
        )

    async def exchange_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: AuthorizationCode
    ) -> OAuthToken:
        return await self._issue(pb.IssueTokensRequest(code=authorization_code.code))

    async def load_refresh_token(self, client: OAuthClientInformationFull, refresh_token: str) -> RefreshToken | None:
        grant = (await self._peers.profiles.FindGrant(pb.FindGrantRequest(refresh_token=refresh_token))).grant
        return RefreshToken(token=refresh_token, client_id=grant.app_id, scopes=SCOPES) if grant.id else None

    async def exchange_refresh_token(
        self, client: OAuthClientInformationFull, refresh_token: RefreshToken, scopes: list[str]
    ) -> OAuthToken:
        return await self._issue(pb.IssueTokensRequest(refresh_token=refresh_token.token))

    async def load_access_token(self, token: str) -> AccessToken | None:
        """For revocation alone. `/mcp` checks a token as it does a key."""
        grant = (await self._peers.profiles.FindGrant(pb.FindGrantRequest(access_token=token))).grant
        return AccessToken(token=token, client_id=grant.app_id, scopes=SCOPES) if grant.id else None

    async def revoke_token(self, token: AccessToken | RefreshToken) -> None:
        kind = "access_token" if isinstance(token, AccessToken) else "refresh_token"
        found = await self._peers.profiles.FindGrant(pb.FindGrantRequest(**{kind: token.token}))
        try:
            if found.HasField("grant"):
                with acting_as(Caller(account_id=found.account_id)):
                    await self._peers.profiles.RevokeGrant(pb.RevokeGrantRequest(id=found.grant.id))
        except RecalldError as error:
            # An app may revoke both of its tokens at once.
            if error.code != Code.NOT_FOUND:
                raise

    async def _issue(self, request: pb.IssueTokensRequest) -> OAuthToken:
        request.resource = self._issuer.resource
        try:
            tokens = await self._peers.profiles.IssueTokens(request)
        except RecalldError as error:
            if error.code == Code.UNAUTHENTICATED:
                raise TokenError("invalid_grant", error.message) from None
            raise
        return OAuthToken(
            access_token=tokens.access_token,
            refresh_token=tokens.refresh_token,
            expires_in=tokens.expires_in,
            scope=" ".join(SCOPES),
        )
