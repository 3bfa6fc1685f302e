import pytest

from tests.hooks.support import Session


@pytest.fixture
def session(user, agent):
    """A session in the agent's folder."""
    return Session(user.env, agent.folder)
