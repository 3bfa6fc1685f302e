import asyncio

import pytest


@pytest.fixture
def command():
    """Runs `recalld` as a user, in their folder `project`: `await command(user, "export", file)`."""

    def run(user, *arguments, check=True):
        folder = user.folder("project")
        return asyncio.to_thread(user.server.run, *arguments, env=user.env, cwd=folder, check=check)

    return run


@pytest.fixture
async def newcomer(server, new_user):
    """A second, empty account on the same server."""
    return await new_user(server)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "export.jsonl"
