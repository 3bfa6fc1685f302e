"""Time and peak memory of `recalld import` and `recalld export`, at two sizes.

    python -m benchmarks.transfer [--facts 10000 100000]

Each size gets a new installation. The times end when the records are stored; embedding them goes on in the
background, and competes with the export. Memory is the resident size of the command, and how far that of the
server's main process rises above its size before the command.
"""

import argparse
import subprocess
import time
from contextlib import suppress
from itertools import islice

import psutil

from benchmarks.corpus import sentences, write_facts
from benchmarks.harness import RECALLD, Installation, scratch_installation

_MIB = 1 << 20


def measure(installation: Installation, server: psutil.Process, *arguments: str) -> str:
    before = server_peak = server.memory_info().rss
    command_peak, started = 0, time.perf_counter()
    command = psutil.Popen([*RECALLD, *arguments], env=installation.environment, stdout=subprocess.DEVNULL)
    while command.poll() is None:
        with suppress(psutil.NoSuchProcess):
            command_peak = max(command_peak, command.memory_info().rss)
        server_peak = max(server_peak, server.memory_info().rss)
        time.sleep(0.02)
    if command.returncode:
        raise SystemExit(f"recalld {arguments[0]} failed.")
    seconds = time.perf_counter() - started
    return (
        f"{seconds:6.1f} s   command {command_peak / _MIB:4.0f} MiB   server +{(server_peak - before) / _MIB:.0f} MiB"
    )


def main_process(installation: Installation) -> psutil.Process:
    """The one that holds the gateway and the services."""
    [server] = (
        process for process in map(psutil.Process, installation.status()["pids"]) if "serve" in process.cmdline()
    )
    return server


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--facts", type=int, nargs="+", default=[10_000, 100_000])
    for count in parser.parse_args().facts:
        with scratch_installation() as installation:
            source, copy = installation.root / "source.jsonl", installation.root / "copy.jsonl"
            write_facts(source, "large", islice(sentences(), count))
            with installation.agent("warm") as agent:
                agent.call("fact_add", content="The embedder is loaded before anything is measured.")
            server = main_process(installation)
            steps = {
                "import": ("import", str(source), "--wait", "0"),
                "export": ("export", str(copy)),
                "import again": ("import", str(copy), "--wait", "0"),
            }
            for name, arguments in steps.items():
                print(f"{count:>9,} facts   {name:<13}{measure(installation, server, *arguments)}", flush=True)


if __name__ == "__main__":
    main()
