"""Run a real agent client with a scratch home, a clean environment and a model on loopback."""

import asyncio
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import asynccontextmanager, suppress
from functools import cache
from pathlib import Path

from tests.clients.model import PATIENCE, Model

TOOLS = Path(__file__).parents[2] / ".tools"


def installed(pattern):
    found = sorted(TOOLS.glob(pattern))
    assert found, "The client is missing. Run this test through its make target."
    return str(found[0])


@cache
def own_network():
    """The command that cuts a program off from the network, where the system allows one."""
    if not (unshare := shutil.which("unshare")):
        return []
    command = [unshare, "--net", *(["--map-current-user", "--keep-caps"] if os.geteuid() else [])]
    return command if subprocess.run([*command, "true"], capture_output=True).returncode == 0 else []


def environment(home):
    temporary = home / "tmp"
    temporary.mkdir(exist_ok=True)
    return {
        "HOME": str(home),
        "PATH": "/usr/bin:/bin",
        **dict.fromkeys(("TMPDIR", "CLAUDE_CODE_TMPDIR", "XDG_RUNTIME_DIR"), str(temporary)),
        "ANTHROPIC_API_KEY": "not-a-key",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "RECALLD_HOOK_TIMEOUT": "25",
    }


class RunningClient:
    """A client that takes and gives lines of JSON."""

    def __init__(self, process, model):
        self.process = process
        self.model = model
        self._messages = asyncio.Queue()
        self._reading = asyncio.create_task(self._read())

    def send(self, **message):
        self.process.stdin.write(f"{json.dumps(message)}\n".encode())

    async def wait_for(self, **wanted):
        """The next message that has these values."""
        async with asyncio.timeout(PATIENCE):
            while True:
                message = await self._messages.get()
                if message.items() >= wanted.items():
                    return message

    async def _read(self):
        async for line in self.process.stdout:
            with suppress(ValueError):
                self._messages.put_nowait(json.loads(line))


@asynccontextmanager
async def running(kind, command, home, folder):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        launch = [*own_network(), sys.executable, Path(__file__).with_name("launch.py"), str(theirs.fileno())]
        process = await asyncio.create_subprocess_exec(
            *launch,
            *command,
            cwd=folder,
            env=environment(home) | {"OWN_NETWORK": "yes" if own_network() else ""},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=[theirs.fileno()],
            start_new_session=True,
            limit=1 << 26,
        )
        theirs.close()
        _, [listener], _, _ = await asyncio.to_thread(socket.recv_fds, ours, 1, 1)
    model = Model(socket.socket(fileno=listener))
    try:
        yield kind(process, model)
        process.stdin.close()
        await asyncio.wait_for(process.wait(), PATIENCE)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await model.close()
