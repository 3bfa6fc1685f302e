import pytest

from tests.support.git import make_repository
from tests.support.installation import Installation
from tests.support.local_user import LocalUser


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    installation = Installation(tmp_path_factory.mktemp("local"))
    yield installation
    installation.down()


@pytest.fixture
async def user(local, tmp_path):
    user = LocalUser(local.up(), tmp_path)
    yield user
    await user.close()


@pytest.fixture
async def agent(user):
    """The test's own way to the memory of the repository that the client works in."""
    make_repository(user.folder(user.home.name))
    return await user.agent()
