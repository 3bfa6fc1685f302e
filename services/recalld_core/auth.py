"""Turn a call's metadata into its caller, and a caller into the metadata for the next hop."""

import hmac
import time
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import replace
from urllib.parse import unquote

import orjson

from recalld.errors import Code, RecalldError
from recalld.transport import PROFILE_HEADER
from recalld.v1.keys_pb2 import CheckKeyRequest
from recalld.v1.profiles_pb2 import ResolveProfileRequest
from recalld_core.admission import Admission
from recalld_core.caller import Caller, acting_as
from recalld_core.contract import Rpc
from recalld_core.peers import Peers

Metadata = Mapping[str, str | bytes]

CALLER_HEADER = "recalld-caller-bin"
KEY_CACHE_SECONDS = 2.0


def service_metadata(service_key: str, someone: Caller) -> dict[str, str | bytes]:
    return {"authorization": f"Bearer {service_key}", CALLER_HEADER: orjson.dumps(someone)}


def bearer_secret(authorization: str) -> str:
    scheme, _, secret = authorization.partition(" ")
    if scheme.lower() != "bearer" or not secret.strip():
        message = "Send a key as `Authorization: Bearer KEY`. `recalld keys create NAME` makes one."
        raise RecalldError(Code.UNAUTHENTICATED, message)
    return secret.strip()


class Authenticator:
    def __init__(self, service_key: str, peers: Peers, checks: Admission) -> None:
        self._service_key = service_key.encode()
        self._peers = peers
        # HTTP requests show their key before they are admitted, and would pile up here behind a stuck database.
        self._checks = checks
        # In order of expiry.
        self._checked: OrderedDict[tuple[str, str], tuple[float, Caller]] = OrderedDict()

    async def owner_of(self, secret: str, resource: str = "") -> Caller:
        """Check a user's key or, only where a `resource` is named, an OAuth access token for it.

        The cache holds just the good secrets of the last few seconds.
        """
        while self._checked and next(iter(self._checked.values()))[0] < time.monotonic():
            self._checked.popitem(last=False)
        if cached := self._checked.get((secret, resource)):
            return cached[1]
        with self._checks:
            checked = await self._peers.profiles.CheckKey(CheckKeyRequest(secret=secret, resource=resource))
        key = checked.key
        owner = Caller(account_id=checked.account_id, key_name=key.name, read_only=key.read_only, surface="grpc")
        self._checked.setdefault((secret, resource), (time.monotonic() + KEY_CACHE_SECONDS, owner))
        return owner

    async def admit(self, rpc: Rpc, metadata: Metadata) -> Caller:
        """Name the caller of an RPC, if it may call it."""
        secret = bearer_secret(str(metadata.get("authorization", "")))
        from_service = hmac.compare_digest(secret.encode(), self._service_key)
        if from_service:
            someone = Caller(**orjson.loads(metadata.get(CALLER_HEADER, b"{}")))
        else:
            someone = await self.owner_of(secret)

        if rpc.internal:
            if not from_service:
                raise RecalldError(Code.PERMISSION_DENIED, "This call is for recalld's own services.")
        elif someone.read_only and not rpc.read_only:
            raise RecalldError(Code.PERMISSION_DENIED, "This key is read-only. Use another key to write.")

        if from_service or rpc.account_wide:
            return someone
        with acting_as(someone):
            name = unquote(metadata.get(PROFILE_HEADER, ""))
            profile = await self._peers.profiles.ResolveProfile(ResolveProfileRequest(name=name))
        return replace(someone, profile_id=profile.id, profile_name=profile.name)
