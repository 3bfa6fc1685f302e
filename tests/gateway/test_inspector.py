import json
import subprocess
from pathlib import Path

import pytest

from tests.support.installation import RECALLD

TOOLS = Path(__file__).parents[2] / ".tools/inspector"

pytestmark = pytest.mark.inspector


@pytest.mark.parametrize("era", ["legacy", "modern"])
@pytest.mark.parametrize("transport", ["http", "stdio"])
async def test_the_tools_pass_mcp_inspectors_strict_check(server, user, transport, era):
    targets = {
        "http": [f"{server.url}/mcp", "--header", f"Authorization: Bearer {user.key}"],
        "stdio": [RECALLD, "mcp", "-e", f"RECALLD_HOME={user.env['RECALLD_HOME']}"],
    }
    command = [TOOLS / "node_modules/.bin/mcp-inspector", "--cli", *targets[transport], "--protocol-era", era]
    environment = {"HOME": str(user.home), "PATH": f"{TOOLS / 'node/bin'}:/usr/bin:/bin"}

    done = subprocess.run(
        [*command, "--method", "tools/list", "--strict"], env=environment, capture_output=True, text=True, timeout=300
    )

    assert (done.returncode, done.stderr) == (0, "")
    assert len(json.loads(done.stdout)["tools"]) == 90
