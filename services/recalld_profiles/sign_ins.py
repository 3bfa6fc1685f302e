"""Dashboard sign-ins. Each stands for one key, and is kept as a hash."""

import secrets
from datetime import timedelta

from recalld.errors import Code, RecalldError
from recalld.v1 import sign_ins_pb2 as pb
from recalld.v1.keys_pb2 import Key
from recalld_core.database import Database
from recalld_core.messages import from_row
from recalld_core.queries import Queries
from recalld_profiles.keys import hash_secret

sql = Queries(__name__)

_LINK_LIFE = timedelta(minutes=5)
_BROWSER_LIFE = timedelta(days=7)
_REFUSALS = {
    "key": "This key is unknown or revoked. `recalld keys create NAME` makes a new one.",
    "link": "This link was used already, or has expired. `recalld dashboard` makes a new one.",
}


class SignIns:
    def __init__(self, database: Database) -> None:
        self._db = database

    async def start_sign_in(self, request: pb.StartSignInRequest) -> pb.StartSignInResponse:
        proof, query = ("link", sql.use_link) if request.link else ("key", sql.key_with_hash)
        token = secrets.token_urlsafe()
        async with self._db.transaction() as tx:
            key = await tx.first(query, secret_hash=hash_secret(request.link or request.key))
            if key is None:
                raise RecalldError(Code.UNAUTHENTICATED, _REFUSALS[proof])
            added = await tx.one(
                sql.add,
                secret_hash=hash_secret(token),
                key_id=key["id"],
                is_link=request.as_link,
                life=_LINK_LIFE if request.as_link else _BROWSER_LIFE,
            )
        return pb.StartSignInResponse(token=token, expires_at=added["expires_at"])

    async def check_sign_in(self, request: pb.CheckSignInRequest) -> pb.CheckSignInResponse:
        key = await self._db.first(sql.key_of_browser, secret_hash=hash_secret(request.token))
        if key is None:
            raise RecalldError(Code.UNAUTHENTICATED, "You are signed out. Sign in, then try again.")
        return pb.CheckSignInResponse(
            account_id=key["account_id"], account_name=key["account_name"], key=from_row(Key, key)
        )

    async def end_sign_in(self, request: pb.EndSignInRequest) -> pb.EndSignInResponse:
        await self._db.run(sql.end, secret_hash=hash_secret(request.token))
        return pb.EndSignInResponse()
