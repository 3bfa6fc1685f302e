import pytest

from tests.support.internal import call_as


@pytest.fixture
async def internal(user, agent):
    """Calls the topics service as the gateway does, in the agent's profile: `await internal("EndSession")`."""
    await agent.create_profile(name="shop", dir=str(agent.folder))
    return lambda method, session="one", **fields: call_as(
        user, f"Topics/{method}", profile="shop", session=session, **fields
    )
