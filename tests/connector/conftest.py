import httpx2
import pytest

from tests.connector.support import App, signed_in


@pytest.fixture
async def http(server):
    """A stranger. Like `visitor`, it follows no redirect unless told to."""
    async with httpx2.AsyncClient(base_url=server.url, timeout=120, trust_env=False) as client:
        yield client


@pytest.fixture
async def visitor(server, user):
    """The user, signed in to the dashboard."""
    async with httpx2.AsyncClient(base_url=server.url, timeout=120, trust_env=False) as client:
        assert await signed_in(client, user.key)
        yield client


@pytest.fixture
async def app(http):
    return await App(http).register()
