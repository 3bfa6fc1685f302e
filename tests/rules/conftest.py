import pytest

from tests.rules.support import Insider


@pytest.fixture
async def dashboard(channel, user, agent):
    """The rules service as the dashboard calls it, in the profile `shop`, which becomes the agent's."""
    await agent.create_profile(name="shop", dir=str(agent.folder))
    return Insider(channel, user, "shop")
