import socket

import pytest

pytest.register_assert_rewrite("tests.cli.support")

from tests.cli.support import Shell  # noqa: E402
from tests.support.installation import Installation  # noqa: E402


@pytest.fixture
def shell(user):
    """In a project of a user who is logged in to the shared server."""
    return Shell(user.env, user.folder("project"))


@pytest.fixture
def shell_of(tmp_path):
    """Makes a shell in a project, on the machine of a server."""
    (tmp_path / "project").mkdir()
    return lambda server: Shell(server.env, tmp_path / "project")


@pytest.fixture(scope="session")
def filled_cache(tmp_path_factory):
    Installation(tmp_path_factory.mktemp("first")).up().down()


@pytest.fixture
def dead_port():
    """A loopback port that is ours, and refuses every connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture
def no_network(dead_port):
    """Variables that send every download to a proxy that is down."""
    proxy = f"http://127.0.0.1:{dead_port}"
    return {"HTTPS_PROXY": proxy, "https_proxy": proxy, "NO_PROXY": "", "no_proxy": ""}
