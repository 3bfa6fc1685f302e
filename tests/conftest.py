"""Behaviour tests share one real server per layout, and each gets an account of its own on it."""

import grpc
import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support")

from tests.support.agents import User  # noqa: E402
from tests.support.installation import Installation  # noqa: E402
from tests.support.local_user import LocalUser  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.get_closest_marker("last") is not None)


@pytest.fixture(scope="session", params=["whole", "split"])
def server(request, tmp_path_factory):
    """Run only the first layout with `-k "not split"`."""
    installation = Installation(tmp_path_factory.mktemp("server"), split=request.param == "split")
    try:
        yield installation.up()
    finally:
        installation.down()


@pytest.fixture
def own_server(tmp_path_factory):
    """Makes servers for a test that stops or breaks one: `own_server(split=True, RECALLD_MODEL=…).up()`."""
    made = []

    def make(**options):
        made.append(Installation(tmp_path_factory.mktemp("own"), **options))
        return made[-1]

    yield make
    for installation in made:
        installation.down()


@pytest.fixture(scope="module")
def local_options():
    return {}


@pytest.fixture(scope="module")
def local(tmp_path_factory, local_options):
    """A module's own server, for `local_user`."""
    installation = Installation(tmp_path_factory.mktemp("local"), **local_options)
    yield installation
    installation.down()


@pytest.fixture
async def local_user(local, tmp_path):
    user = LocalUser(local.up(), tmp_path)
    yield user
    await user.close()


@pytest.fixture
async def new_user(tmp_path_factory):
    """Makes users: `await new_user(server)`, or with `account=other.account` a second machine or key."""
    made = []

    async def make(server, **options):
        made.append(await User.create(server, tmp_path_factory.mktemp("home").resolve(), **options))
        return made[-1]

    yield make
    for user in made:
        await user.close()


@pytest.fixture
async def user(server, new_user):
    return await new_user(server)


@pytest.fixture
async def agent(user):
    """An agent in a folder that has no profile yet."""
    return await user.agent()


@pytest.fixture
async def channel(server):
    """A gRPC channel to the server's public port."""
    async with grpc.aio.insecure_channel(server.grpc) as channel:
        yield channel
