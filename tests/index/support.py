"""Start the index service in this process, and call it as the other services do."""

from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from unittest import mock

import psutil
import pytest

from recalld.v1 import index_pb2 as pb
from recalld_core.caller import Caller, acting_as
from recalld_core.runtime import Runtime
from recalld_core.settings import Settings
from recalld_index import remote, service

FACT, RULE, SECTION = pb.RECORD_TYPE_FACT, pb.RECORD_TYPE_RULE, pb.RECORD_TYPE_SECTION
# Local mode warns that it has no indexes.
IGNORE_LOCAL_MODE = pytest.mark.filterwarnings("ignore:.*[Ll]ocal (mode|Qdrant)")


@asynccontextmanager
async def running_index(home, local_mode=None, **settings):
    """On Qdrant Edge, unless given a `qdrant_url` or a client in `local_mode`."""
    settings = {"qdrant_url": "local" if local_mode else "", "call_timeout": 120} | settings
    async with Runtime(Settings(home=home, service_key="secret", **settings)) as runtime:
        with mock.patch.object(remote, "connect", (lambda _: local_mode) if local_mode else remote.connect):
            await service.start(runtime)
        yield runtime


def engines(home):
    found = []
    for child in psutil.Process().children():
        with suppress(psutil.NoSuchProcess):
            found += [child] * (str(home / "index") in child.cmdline())
    return found


def record(record_id, text, **fields):
    return pb.IndexRecord(**{"id": record_id, "text": text, "type": FACT, "profile_id": "shop"} | fields)


@dataclass(frozen=True)
class Client:
    runtime: Runtime
    account: str = "account"
    profile: str = "shop"

    def but(self, **changes):
        return replace(self, **changes)

    async def call(self, method, **fields):
        with acting_as(Caller(account_id=self.account, profile_id=self.profile)):
            return await getattr(self.runtime.peers.index, method)(getattr(pb, f"{method}Request")(**fields))

    async def put(self, *records, **fields):
        await self.call("PutRecords", records=records, **fields)

    async def put_texts(self, **texts):
        await self.put(*(record(record_id, text) for record_id, text in texts.items()))

    async def matches(self, query, **fields):
        return list((await self.call("SearchRecords", query=query, **fields)).matches)

    async def search(self, query, **fields):
        return [match.id for match in await self.matches(query, **fields)]

    async def similar(self, text, record_type=FACT):
        return [match.id for match in (await self.call("FindSimilar", text=text, type=record_type, limit=10)).matches]

    async def generation(self):
        return (await self.call("GetGeneration")).generation
