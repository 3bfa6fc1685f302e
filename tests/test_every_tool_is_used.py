import pytest

from recalld_gateway import read_catalogue
from tests.support.agents import TOOLS_USED


@pytest.mark.last
def test_every_tool_has_succeeded_in_a_behaviour_test(pytestconfig):
    if pytestconfig.args_source != pytest.Config.ArgsSource.TESTPATHS or pytestconfig.option.keyword:
        pytest.skip("Only a run of all tests can tell.")

    assert {tool["name"] for tool in read_catalogue()["tools"]} - TOOLS_USED == set()
