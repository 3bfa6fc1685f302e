"""What the benchmarks share: a scratch installation, a plain MCP client over stdio, and timing."""

import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

RECALLD = (sys.executable, "-m", "recalld_cli")


class McpClient:
    """JSON-RPC by hand, so that the times are the server's and not a client library's."""

    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin
        assert process.stdout
        self._input, self._output = process.stdin, process.stdout
        self._ids = itertools.count(1)
        # How long the last request took, from its first byte out to its answer's last byte in.
        self.milliseconds = 0.0
        client = {"name": "benchmark", "version": "1"}
        self.request("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
        self._send({"method": "notifications/initialized"})

    def request(self, method: str, params: Mapping[str, Any]) -> Any:
        request_id = next(self._ids)
        started = time.perf_counter()
        self._send({"id": request_id, "method": method, "params": params})
        for line in self._output:
            self.milliseconds = (time.perf_counter() - started) * 1000
            message = json.loads(line)
            if message.get("id") == request_id and "method" not in message:
                if "error" in message:
                    raise RuntimeError(f"{method} failed: {message['error']}")
                return message["result"]
        raise RuntimeError(f"The server ended before it answered {method}.")

    def call_text(self, tool: str, /, **arguments: Any) -> str:
        result = self.request("tools/call", {"name": tool, "arguments": arguments})
        text = str(result["content"][0]["text"]) if result["content"] else ""
        if result.get("isError"):
            raise RuntimeError(f"{tool} failed: {text}")
        return text

    def call(self, tool: str, /, **arguments: Any) -> Any:
        return json.loads(self.call_text(tool, **arguments))

    def _send(self, message: Mapping[str, Any]) -> None:
        self._input.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self._input.flush()


@contextmanager
def mcp_client(
    command: Sequence[str], environment: Mapping[str, str], folder: Path, *, quiet: bool = False
) -> Iterator[McpClient]:
    errors = subprocess.DEVNULL if quiet else None
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=errors, env=environment, cwd=folder) as process:
        try:
            yield McpClient(process)
        finally:
            process.terminate()


class Installation:
    """A recalld with default settings and a home of its own. Only the cache and the model are inherited."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.home = root / "home"
        kept = ("RECALLD_CACHE", "RECALLD_MODEL")
        self.environment = {name: v for name, v in os.environ.items() if name in kept or "RECALLD_" not in name}
        self.environment |= {"RECALLD_HOME": str(self.home), "RECALLD_PORT": "0"}

    def run(self, *arguments: str, folder: Path | None = None) -> str:
        """The output of a `recalld` command."""
        return subprocess.check_output([*RECALLD, *arguments], env=self.environment, cwd=folder or self.root, text=True)

    def status(self) -> Any:
        return json.loads(self.run("status", "--json"))

    def key(self) -> str:
        return (self.home / "key").read_text().strip()

    @contextmanager
    def agent(self, profile: str) -> Iterator[McpClient]:
        """`recalld mcp` in a folder of this name. Its first write makes the profile."""
        folder = self.root / profile
        folder.mkdir(exist_ok=True)
        with mcp_client([*RECALLD, "mcp"], self.environment, folder) as client:
            yield client


@contextmanager
def scratch_installation(*up_options: str) -> Iterator[Installation]:
    with tempfile.TemporaryDirectory(prefix="recalld-") as root:
        # Under root, Postgres runs as another user, who must be able to reach the home.
        Path(root).chmod(0o711)
        installation = Installation(Path(root).resolve())
        try:
            installation.run("up", *up_options)
            yield installation
        finally:
            installation.run("down")


def percentile(values: Sequence[float], percent: int) -> float:
    return statistics.quantiles(values, n=100, method="inclusive")[percent - 1]


def spread(milliseconds: Sequence[float]) -> str:
    return f"p50 {percentile(milliseconds, 50):6.2f} ms   p95 {percentile(milliseconds, 95):6.2f} ms"
