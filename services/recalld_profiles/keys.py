"""Accounts, and the keys that open them."""

import hashlib
import secrets

from recalld.errors import Code, RecalldError, not_found, quoted
from recalld.v1 import keys_pb2 as pb
from recalld_core.database import Database, on_violation
from recalld_core.ids import new_id, normal_id
from recalld_core.messages import from_row
from recalld_core.queries import Queries

sql = Queries(__name__)

FIRST_ACCOUNT = "local"
FIRST_KEY_NAME = "local"


def new_secret() -> str:
    return f"recalld_{secrets.token_hex(24)}"


def hash_secret(secret: str) -> bytes:
    # Secrets are long and random, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).digest()


class Keys:
    def __init__(self, database: Database) -> None:
        self._db = database

    async def add_first_key(self, secret: str) -> None:
        """Make the configured first key work, in place of an earlier one."""
        key = {"account_name": FIRST_ACCOUNT, "name": FIRST_KEY_NAME, "secret_hash": hash_secret(secret)}
        async with self._db.transaction() as tx:
            await tx.run(sql.add_account, id=new_id("account"), name=FIRST_ACCOUNT)
            await tx.run(sql.revoke_earlier_first_key, **key)
            await tx.run(sql.add_first_key, id=new_id("key"), **key)

    async def find_account(self, request: pb.FindAccountRequest) -> pb.FindAccountResponse:
        if request.create:
            await self._db.run(sql.add_account, id=new_id("account"), name=request.name)
        account = await self._db.first(sql.account_named, name=request.name)
        if account is None:
            raise RecalldError(Code.NOT_FOUND, f"There is no account {quoted(request.name)}. Its first key makes it.")
        return pb.FindAccountResponse(account_id=account["id"])

    async def check_key(self, request: pb.CheckKeyRequest) -> pb.CheckKeyResponse:
        key = await self._db.first(
            sql.key_with_hash, secret_hash=hash_secret(request.secret), resource=request.resource
        )
        if key is None:
            message = "This key is unknown or revoked. `recalld keys create NAME` makes a new one."
            raise RecalldError(Code.UNAUTHENTICATED, message)
        return pb.CheckKeyResponse(account_id=key["account_id"], key=from_row(pb.Key, key))

    async def create_key(self, request: pb.CreateKeyRequest) -> pb.CreateKeyResponse:
        secret = new_secret()
        taken = f"A key named {quoted(request.name)} exists. Revoke it, or choose another name."
        with on_violation("key_name_is_free", RecalldError(Code.ALREADY_EXISTS, taken)):
            key = await self._db.one(
                sql.add_key,
                id=new_id("key"),
                name=request.name,
                secret_hash=hash_secret(secret),
                read_only=request.read_only,
            )
        return pb.CreateKeyResponse(key=from_row(pb.Key, key), secret=secret)

    async def list_keys(self, request: pb.ListKeysRequest) -> pb.ListKeysResponse:
        return pb.ListKeysResponse(keys=[from_row(pb.Key, key) for key in await self._db.all(sql.list_keys)])

    async def revoke_key(self, request: pb.RevokeKeyRequest) -> pb.RevokeKeyResponse:
        key = await self._db.first(sql.revoke_key, id=normal_id(request.key), name=request.key)
        if key is None:
            raise not_found("key", request.key, "`recalld keys list`")
        return pb.RevokeKeyResponse(key=from_row(pb.Key, key))
