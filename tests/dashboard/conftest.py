import pytest

from tests.dashboard.shop import fill
from tests.dashboard.support import Visitor


@pytest.fixture
async def new_visitor(server):
    """Makes visitors: `await new_visitor(key)`, or with no key one who is not signed in."""
    made = []

    async def make(key=None):
        made.append(Visitor(server))
        return await made[-1].sign_in(key) if key else made[-1]

    yield make
    for visitor in made:
        await visitor.http.aclose()


@pytest.fixture
async def visitor(user, agent, new_visitor):
    """Signed in, on the agent's profile, which is empty."""
    await agent.create_profile(name="shop", dir=str(agent.folder))
    return await new_visitor(user.key)


@pytest.fixture
async def shop(user, agent):
    return await fill(user, agent)
