"""OAuth apps, and the grants that users give them. Every secret is kept as a hash."""

import hmac
import secrets
from dataclasses import replace
from datetime import timedelta
from urllib.parse import urlsplit

from recalld.errors import Code, RecalldError, not_found
from recalld.v1 import grants_pb2 as pb
from recalld_core.caller import acting_as, caller
from recalld_core.database import Database, Querier, Row, Transaction
from recalld_core.ids import new_id, normal_id
from recalld_core.messages import from_row
from recalld_core.queries import Queries
from recalld_profiles.keys import hash_secret, new_secret

sql = Queries(__name__)

_CODE_LIFE = timedelta(minutes=5)
_ACCESS_LIFE = timedelta(hours=1)
_REFRESH_LIFE = timedelta(days=90)
# An app outlives its grants, so that it can ask for a new one.
_APPROVED_APP_LIFE = 2 * _REFRESH_LIFE
_UNAPPROVED_APP_LIFE = timedelta(days=1)
# Anyone can register an app. The oldest make room: refusing new ones would let a flood block sign-in for a day.
MAX_UNAPPROVED_APPS = 1000


class Grants:
    def __init__(self, database: Database) -> None:
        self._db = database

    async def register_app(self, request: pb.RegisterAppRequest) -> pb.RegisterAppResponse:
        app = request.app
        async with self._db.transaction(lock="apps") as tx:
            await tx.run(sql.delete_expired_grants)
            await tx.run(sql.make_room_for_app, keep=MAX_UNAPPROVED_APPS - 1)
            await tx.run(
                sql.add_app,
                id=app.id,
                name=app.name,
                redirect_uris=list(app.redirect_uris),
                secret_hash=hash_secret(request.secret) if request.secret else None,
                life=_UNAPPROVED_APP_LIFE,
            )
        return pb.RegisterAppResponse()

    async def find_app(self, request: pb.FindAppRequest) -> pb.FindAppResponse:
        app = await self._db.first(sql.app, id=request.id)
        if app is None:
            return pb.FindAppResponse()
        authenticated = not app["secret_hash"] or hmac.compare_digest(app["secret_hash"], hash_secret(request.secret))
        return pb.FindAppResponse(app=from_row(pb.App, app), authenticated=authenticated)

    async def create_grant(self, request: pb.CreateGrantRequest) -> pb.CreateGrantResponse:
        _require_writer()
        code = secrets.token_urlsafe()
        async with self._db.transaction() as tx:
            if not await tx.first(sql.keep_app, id=request.app_id, life=_APPROVED_APP_LIFE):
                raise RecalldError(Code.NOT_FOUND, "This app's registration has expired. Connect again from the app.")
            await tx.run(
                sql.add_grant,
                id=new_id("grant"),
                app_id=request.app_id,
                resource=request.resource,
                read_only=request.read_only,
                code_hash=hash_secret(code),
                code_challenge=request.terms.code_challenge,
                redirect_uri=request.terms.redirect_uri,
                explicit=request.terms.redirect_uri_provided_explicitly,
                life=_CODE_LIFE,
            )
        return pb.CreateGrantResponse(code=code)

    async def find_grant(self, request: pb.FindGrantRequest) -> pb.FindGrantResponse:
        grant = await _find(self._db, request.code, request.refresh_token, request.access_token)
        if grant is None:
            return pb.FindGrantResponse()
        return pb.FindGrantResponse(
            grant=_show(grant), account_id=grant["account_id"], terms=from_row(pb.CodeTerms, grant)
        )

    async def issue_tokens(self, request: pb.IssueTokensRequest) -> pb.IssueTokensResponse:
        grant = await _find(self._db, request.code, request.refresh_token)
        if grant is None or grant["resource"] != request.resource:
            raise RecalldError(Code.UNAUTHENTICATED, "This grant is unknown, expired or revoked. Sign in again.")
        with acting_as(replace(caller(), account_id=grant["account_id"])):
            async with self._db.transaction() as tx:
                if tokens := await _rotate(tx, grant, request.refresh_token):
                    return tokens
            # Two parties hold this secret, and there is no telling which is the app.
            await self._db.run(sql.revoke, id=grant["id"])
        raise RecalldError(Code.UNAUTHENTICATED, "This was used before, so its grant is revoked. Sign in again.")

    async def list_grants(self, request: pb.ListGrantsRequest) -> pb.ListGrantsResponse:
        return pb.ListGrantsResponse(grants=map(_show, await self._db.all(sql.list)))

    async def revoke_grant(self, request: pb.RevokeGrantRequest) -> pb.RevokeGrantResponse:
        _require_writer()
        grant = await self._db.first(sql.revoke, id=normal_id(request.id))
        if grant is None:
            raise not_found("connected app", request.id, "the dashboard")
        return pb.RevokeGrantResponse(grant=_show(grant))


def _require_writer() -> None:
    if caller().read_only:
        raise RecalldError(Code.PERMISSION_DENIED, "A read-only key cannot connect or disconnect apps. Use another.")


def _family(refresh_token: str) -> str:
    return refresh_token.partition(".")[0]


async def _find(db: Querier, code: str, refresh_token: str, access_token: str = "") -> Row | None:
    return await db.first(
        sql.find,
        code_hash=hash_secret(code),
        family_hash=hash_secret(_family(refresh_token)),
        access_hash=hash_secret(access_token),
    )


async def _rotate(tx: Transaction, grant: Row, refresh_token: str) -> pb.IssueTokensResponse | None:
    """New tokens in place of this refresh token, or of the code if there is none. None if that was used before."""
    family = _family(refresh_token) or new_secret()
    tokens = pb.IssueTokensResponse(
        access_token=new_secret(),
        refresh_token=f"{family}.{secrets.token_urlsafe()}",
        expires_in=int(_ACCESS_LIFE.total_seconds()),
    )
    await tx.run(sql.keep_app, id=grant["app_id"], life=_APPROVED_APP_LIFE)
    if not await tx.first(
        sql.rotate,
        id=grant["id"],
        spent_hash=hash_secret(refresh_token) if refresh_token else None,
        family_hash=hash_secret(family),
        refresh_hash=hash_secret(tokens.refresh_token),
        life=_REFRESH_LIFE,
    ):
        return None
    await tx.run(sql.add_access_token, id=grant["id"], secret_hash=hash_secret(tokens.access_token), life=_ACCESS_LIFE)
    return tokens


def _show(grant: Row) -> pb.Grant:
    return from_row(pb.Grant, grant, redirect_host=urlsplit(grant["redirect_uri"]).hostname)
