import pytest

from recalld.client import Client
from recalld.v1.profiles_pb2 import CreateProfileRequest
from tests.support.cluster import Cluster


@pytest.fixture
async def bare_cluster(tmp_path_factory):
    """A cluster with no pods, whose Postgres has yet to start."""
    async with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture
async def cluster(bare_cluster):
    """A cluster with no pods. The long timeout lets the tests pass on a busy machine."""
    bare_cluster.settings["RECALLD_CALL_TIMEOUT"] = "60"
    await bare_cluster.revive_postgres()
    return bare_cluster


@pytest.fixture
async def new_client():
    """Makes a client of a server or cluster, in the profile `shop` of a new account."""
    made = []

    async def make(server):
        made.append(Client(server.grpc, await server.new_key(), profile="shop"))
        await made[-1].profiles.CreateProfile(CreateProfileRequest(name="shop"))
        return made[-1]

    yield make
    for client in made:
        await client.close()
