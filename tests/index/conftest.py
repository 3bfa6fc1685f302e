"""The index service by itself, with the real model, over each of its stores."""

import os
import secrets
from contextlib import asynccontextmanager

import pytest
from qdrant_client import AsyncQdrantClient

from recalld_index import remote
from tests.index.support import Client, running_index


@asynccontextmanager
async def _on_qdrant(home, url):
    collection = f"recalld-test-{secrets.token_hex(4)}"
    async with running_index(home, qdrant_url=url, qdrant_collection=collection) as runtime:
        yield runtime
    client = remote.connect(runtime.settings)
    await client.delete_collection(collection)
    await client.close()


@pytest.fixture(scope="session", params=["edge", "qdrant-client"])
async def index_runtime(request, tmp_path_factory):
    home = tmp_path_factory.mktemp("index")
    if request.param == "edge":
        async with running_index(home) as runtime:
            yield runtime
    elif url := os.environ.get("RECALLD_QDRANT_URL"):
        async with _on_qdrant(home, url) as runtime:
            yield runtime
    else:
        async with running_index(home, AsyncQdrantClient(":memory:")) as runtime:
            yield runtime


@pytest.fixture
def index(index_runtime):
    """A client in an account of its own."""
    return Client(index_runtime, secrets.token_hex(4))
