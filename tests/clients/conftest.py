import pytest

from tests.support.git import make_repository


@pytest.fixture
def user(local_user):
    return local_user


@pytest.fixture
async def agent(user):
    """The test's own way to the memory of the repository that the client works in."""
    make_repository(user.folder(user.home.name))
    return await user.agent()
