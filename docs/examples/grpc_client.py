"""Remember a fact and recall it over gRPC: `RECALLD_KEY=… python grpc_client.py 127.0.0.1:7438`."""

import asyncio
import os
import sys

from recalld.client import Client
from recalld.errors import Code, RecalldError
from recalld.v1.memory_pb2 import AddFactRequest
from recalld.v1.profiles_pb2 import CreateProfileRequest
from recalld.v1.recall_pb2 import RecallRequest


async def main(target: str, key: str) -> None:
    async with Client(target, key, profile="shop") as client:
        try:
            await client.profiles.CreateProfile(CreateProfileRequest(name="shop"))
        except RecalldError as error:
            if error.code != Code.ALREADY_EXISTS:
                raise

        await client.memory.AddFact(AddFactRequest(content="The staging database listens on port 6433."))
        found = await client.recall.Recall(RecallRequest(query="how do I reach staging?"), timeout=30)
        for hit in found.hits:
            print(hit.id, hit.content)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], os.environ["RECALLD_KEY"]))
