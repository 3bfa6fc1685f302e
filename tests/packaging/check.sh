#!/bin/sh
# Install the wheel away from the checkout, with the dependencies that a user would get, and do the main job.
set -eu
bin=$1
scratch=$(mktemp -d)
recalld=$scratch/venv/bin/recalld
for name in $(env | sed -n 's/^\(RECALLD_[A-Z_]*\)=.*/\1/p'); do
    [ "$name" = RECALLD_CACHE ] || unset "$name"
done
unset PYTHONPATH CLAUDE_PROJECT_DIR
export RECALLD_HOME="$scratch/home" RECALLD_PORT=0 RECALLD_CALL_TIMEOUT=60
trap '[ ! -x "$recalld" ] || "$recalld" down; rm -rf "$scratch"' EXIT

"$bin/uv" build --quiet --python "$bin/python" --out-dir "$scratch/dist"
"$bin/uv" venv --quiet --python "$bin/python" "$scratch/venv"
"$bin/uv" pip install --quiet --python "$scratch/venv" "$scratch"/dist/*.whl

mkdir "$scratch/project"
cd "$scratch/project"
"$recalld" up
"$recalld" remember "The staging database listens on port 6433."
"$recalld" recall "how do I reach staging?" | grep "port 6433"
"$recalld" doctor
"$bin/python" - "$recalld" <<'PYTHON'
import asyncio, os, sys
from mcp import Client, StdioServerParameters

async def recall_as_an_agent():
    async with Client(StdioServerParameters(command=sys.argv[1], args=["mcp"], env=dict(os.environ))) as client:
        result = await client.call_tool("recall", {"query": "how do I reach staging?"})
    assert "port 6433" in result.content[0].text, result

asyncio.run(recall_as_an_agent())
PYTHON
echo "The installed wheel remembers and recalls, from the command line and over MCP."
