"""Hold many sessions against one server, and report errors, memory over time and calls per second per core.

Each session is a connection that calls as the bridge and the hooks do. Sessions retire as many facts as they add,
so the living records stay level, and memory that grows is a leak.
"""

import argparse
import itertools
import json
import random
import sys
import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from typing import Any
from urllib.parse import urlsplit

import psutil

from benchmarks.harness import Installation, scratch_installation, spread

PROFILES = 10
FACTS_PER_SESSION = 10
SAMPLES = 10
SUBJECTS = ("billing", "checkout", "search", "login", "export", "mailer", "scheduler", "gateway", "cache", "reports")
TRAITS = ("retries on a timeout", "logs to a file", "needs a feature flag", "is deployed on Fridays", "reads a queue")


class Session:
    def __init__(self, url: str, key: str, number: int) -> None:
        self._http = HTTPConnection(urlsplit(url).netloc, timeout=60)
        self._headers = {"Authorization": f"Bearer {key}"}
        self._origin = {"surface": "plugin", "session": f"session-{number}", "profile": f"project-{number % PROFILES}"}
        self._random = random.Random(number)
        self._facts: deque[str] = deque()
        self.milliseconds: dict[str, list[float]] = defaultdict(list)
        self.errors: Counter[str] = Counter()

    def work(self, stop: threading.Event, pause: float) -> None:
        jobs = [self._prompt, self._prompt, self._recall, self._recall, self._check_tool, self._check_tool, self._write]
        while not stop.wait(self._random.uniform(0, 2 * pause)):
            self._random.choice(jobs)()

    def call(self, tool: str, **arguments: Any) -> Any:
        return self._post(tool, "/api/call", {"name": tool, "arguments": arguments, "origin": self._origin})

    def _prompt(self) -> None:
        self._hook("UserPromptSubmit", prompt=f"Why does {self._sentence()}?")

    def _check_tool(self) -> None:
        self._hook("PreToolUse", tool_name="Bash", tool_input={"command": "make test"})

    def _recall(self) -> None:
        self.call("recall", query=self._sentence())

    def _write(self) -> None:
        if added := self.call("fact_add", content=f"We saw that {self._sentence()}."):
            self._facts.append(added["fact"]["id"])
        if len(self._facts) > FACTS_PER_SESSION:
            self.call("fact_delete", id=self._facts.popleft())

    def _sentence(self) -> str:
        chance = self._random
        return f"{chance.choice(SUBJECTS)} worker {chance.randrange(10**6)} {chance.choice(TRAITS)}"

    def _hook(self, name: str, **fields: Any) -> None:
        event = {"hook_event_name": name, "session_id": self._origin["session"], **fields}
        self._post(name, "/api/hook", self._origin, event)

    def _post(self, name: str, path: str, *lines: Any) -> Any:
        started = time.perf_counter()
        try:
            self._http.request("POST", path, "\n".join(map(json.dumps, lines)).encode(), self._headers)
            response = self._http.getresponse()
            body = response.read()
        except (OSError, HTTPException) as error:
            self._http.close()
            self.errors[f"{name}: {error!r}"] += 1
            return None
        self.milliseconds[name].append((time.perf_counter() - started) * 1000)
        if response.status != 200:
            self.errors[f"{name}: {body.decode()}"] += 1
            return None
        return json.loads(body)


class Meter:
    """The processes of a server, engines included."""

    def __init__(self, installation: Installation) -> None:
        processes = installation.status()["processes"]
        self._roots = {name: psutil.Process(pid) for name, pid in processes.items() if name != "supervisor"}

    def read(self) -> tuple[dict[str, float], dict[str, float]]:
        """Each part's CPU seconds so far, and its MiB with shared pages counted in proportion."""
        cpu, memory = dict.fromkeys(self._roots, 0.0), dict.fromkeys(self._roots, 0.0)
        for name, process in self._processes():
            with suppress(psutil.NoSuchProcess):
                cpu[name] += sum(process.cpu_times()[:4])
                usage = process.memory_full_info()
                memory[name] += getattr(usage, "pss", usage.rss) / 2**20
        return cpu, memory

    def _processes(self) -> Iterator[tuple[str, psutil.Process]]:
        for name, root in self._roots.items():
            yield from zip(itertools.repeat(name), [root, *root.children(recursive=True)])


def calls_of(sessions: list[Session]) -> int:
    return sum(len(times) for session in sessions for times in list(session.milliseconds.values()))


def soak(sessions: list[Session], meter: Meter, seconds: float, pause: float) -> None:
    stop = threading.Event()
    (cpu_before, _), started = meter.read(), time.monotonic()
    with ThreadPoolExecutor(len(sessions)) as threads:
        working = [threads.submit(session.work, stop, pause) for session in sessions]
        try:
            for sample in range(1, SAMPLES + 1):
                time.sleep(max(0, started + seconds * sample / SAMPLES - time.monotonic()))
                memory = meter.read()[1]
                parts = ", ".join(f"{name} {mebibytes:.0f}" for name, mebibytes in memory.items())
                progress = f"{time.monotonic() - started:5.0f} s {calls_of(sessions):8,} calls"
                print(f"{progress} {sum(memory.values()):6.0f} MiB: {parts}", flush=True)
        finally:
            stop.set()
    for future in working:
        future.result()
    elapsed, calls, (cpu, memory) = time.monotonic() - started, calls_of(sessions), meter.read()
    spent = {name: cpu[name] - cpu_before[name] for name in cpu}
    for name in spent:
        print(f"{name:<17} {spent[name] / calls * 1000:6.2f} ms of CPU a call {memory[name]:6.0f} MiB")
    for name in sorted({name for session in sessions for name in session.milliseconds}):
        print(f"{name:<17} {spread([time for session in sessions for time in session.milliseconds[name]])}")
    print(f"{calls / elapsed:.0f} calls a second; {calls / sum(spent.values()):.0f} calls a second per core")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--sessions", type=int, default=100)
    parser.add_argument("--pause", type=float, default=1, help="a session's mean seconds between calls; 0 saturates")
    parser.add_argument("--split", action="store_true", help="run each service in a process of its own")
    options = parser.parse_args()
    with scratch_installation(*["--split"] * options.split) as installation:
        url, key = installation.status()["url"], installation.key()
        for number in range(PROFILES):
            installation.run("call", "create_profile", json.dumps({"name": f"project-{number}"}))
        sessions = [Session(url, key, number) for number in range(options.sessions)]
        soak(sessions, Meter(installation), options.seconds, options.pause)
    errors = sum((session.errors for session in sessions), Counter[str]())
    print(f"{errors.total()} errors", *(f"{count} of {error}" for error, count in errors.most_common(10)), sep="\n")
    sys.exit(bool(errors))


if __name__ == "__main__":
    main()
