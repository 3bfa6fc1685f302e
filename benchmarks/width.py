"""Time every way in, as one profile grows: all tools, the hooks, gRPC, the command line and the dashboard's pages.

    python -m benchmarks.width [--facts 1000 10000 100000] [--crowd 10000] [--rounds 30] [--show 25]

Beside its facts, the profile holds one record of every other kind for each 50 facts, up to 200 of each.
`--crowd` first adds that many of each kind that piles up, such as topics, actions, documents and conflicts.
"""

import argparse
import itertools
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import grpc
import httpx2
import psutil

from benchmarks.corpus import sentences, write_facts
from benchmarks.harness import Installation, McpClient, scratch_installation
from benchmarks.hooks import Hooks
from benchmarks.tour import CHANGING, CROWDING, MAKING, READING, REMOVING, Call, skill_use
from recalld.v1.memory_pb2 import AddFactRequest
from recalld.v1.memory_pb2_grpc import MemoryServiceStub
from recalld.v1.recall_pb2 import RecallRequest
from recalld.v1.recall_pb2_grpc import RecallServiceStub

PROFILE = "shop"
FACTS_PER_OTHER_RECORD = 50
MOST_OTHER_RECORDS = 200
COMMAND_ROUNDS = 5
PAGES = [
    *("inbox", "memory", "knowledge", "contacts", "rules", "rules/new", "voice", "assets", "topics", "actions", "runs"),
    *("sessions", "tags", "kv", "profiles", "access", "memory/{fact}", "graph/{fact}", "topics/{topic}"),
    # A filter that few facts pass is the worst case for a list.
    *(f"memory?{query}" for query in ("q={text}", "state=expired", "kind=glossary", "tag=tag-{n}", "subject=me")),
]
_MIB = 1 << 20


class Stopwatch:
    """Milliseconds by what was timed."""

    def __init__(self) -> None:
        self.times: dict[str, list[float]] = defaultdict(list)

    @contextmanager
    def timing(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.times[name].append((time.perf_counter() - started) * 1000)

    def medians(self) -> dict[str, float]:
        return {name: statistics.median(times) for name, times in self.times.items()}


class Survey:
    def __init__(self, installation: Installation, agent: McpClient) -> None:
        self._installation = installation
        self._agent = agent
        self._folder = installation.root / PROFILE
        self._hooks = Hooks(installation, self._folder)
        self._texts = sentences()
        self._numbers = map(str, itertools.count())
        self._facts = self._others = 0
        self._watch = Stopwatch()

    def grow_to(self, facts: int) -> None:
        while self._others < min(facts // FACTS_PER_OTHER_RECORD, MOST_OTHER_RECORDS):
            self._make_one_of_everything()
            self._others += 1
        file = self._installation.root / "facts.jsonl"
        write_facts(file, PROFILE, itertools.islice(self._texts, facts - self._facts))
        self._installation.run("import", str(file), "--wait", "86400")
        self._facts = facts
        # The index tidies itself up after a bulk load.
        time.sleep(5 + facts / 5000)

    def crowd(self, records: int) -> None:
        for _ in range(records):
            self._call_tools(CROWDING, {"n": next(self._numbers)})

    def measure(self, rounds: int) -> dict[str, float]:
        self._watch = Stopwatch()
        for _ in range(rounds):
            self._call_tools([*READING, *CHANGING, *REMOVING], self._make_one_of_everything())
        self._time_hooks(rounds)
        self._time_grpc(rounds)
        self._time_pages(rounds)
        self._time_commands()
        return self._watch.medians()

    def _make_one_of_everything(self) -> dict[str, str]:
        values = self._call_tools(MAKING, {"n": next(self._numbers), "text": next(self._texts)})
        self._hooks.send("PreToolUse", **skill_use(str(self._folder), values["n"]))
        return values | {"run": self._agent.call("list_runs", assetId=values["asset"])["runs"][0]["id"]}

    def _call_tools(self, calls: list[Call], values: dict[str, str]) -> dict[str, str]:
        for call in calls:
            # A new text each time, so that no embedding is reused.
            result = self._agent.call(call.tool, **call.arguments(values | {"text": next(self._texts)}))
            self._watch.times[f"tool {call.tool}"].append(self._agent.milliseconds)
            values = values | call.kept(result)
        return values

    def _time_hooks(self, rounds: int) -> None:
        self._hooks.session = f"session-{next(self._numbers)}"
        for _ in range(rounds):
            call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": next(self._numbers)}
            self._watch.times["hook prompt"].append(self._hooks.send("UserPromptSubmit", prompt=next(self._texts))[0])
            self._watch.times["hook tool"].append(self._hooks.send("PreToolUse", **call)[0])
        for _ in range(COMMAND_ROUNDS):
            self._watch.times["hook session start"].append(self._hooks.send("SessionStart", source="startup")[0])

    def _time_grpc(self, rounds: int) -> None:
        metadata = (("authorization", f"Bearer {self._installation.key()}"), ("recalld-profile", PROFILE))
        with grpc.insecure_channel(self._installation.status()["grpc"]) as channel:
            for _ in range(rounds):
                with self._watch.timing("grpc Recall"):
                    RecallServiceStub(channel).Recall(RecallRequest(query=next(self._texts)), metadata=metadata)
                with self._watch.timing("grpc AddFact"):
                    MemoryServiceStub(channel).AddFact(AddFactRequest(content=next(self._texts)), metadata=metadata)

    def _time_pages(self, rounds: int) -> None:
        values = self._make_one_of_everything()
        link = self._installation.run("dashboard", "--no-open", folder=self._folder).strip()
        with httpx2.Client(follow_redirects=True, trust_env=False) as browser:
            root = str(browser.get(link).url).removesuffix("/inbox")
            for page, _ in itertools.product(PAGES, range(rounds)):
                address = f"{root}/{page.format_map(values | {'text': next(self._texts)})}"
                with self._watch.timing(f"page {page}"):
                    browser.get(address).raise_for_status()

    def _time_commands(self) -> None:
        for _ in range(COMMAND_ROUNDS):
            commands = [("recall", next(self._texts)), ("remember", next(self._texts)), ("call", "fact_list")]
            for command in [*commands, ("status",), ("keys", "list")]:
                with self._watch.timing(f"command {command[0]}"):
                    self._installation.run(*command, folder=self._folder)
            started = time.perf_counter()
            with self._installation.agent(PROFILE):
                self._watch.times["command mcp, first answer"].append((time.perf_counter() - started) * 1000)


def memory_report(installation: Installation) -> str:
    """PSS, which shares out the pages that processes have in common. Linux only."""

    def total() -> float:
        started = {psutil.Process(pid) for pid in installation.status()["pids"]}
        parents = {*started, psutil.Process()}
        processes = started | {child for parent in parents for child in parent.children(recursive=True)}
        return sum(int(process.memory_full_info().pss) for process in processes) / _MIB

    with_one = total()
    with installation.agent(PROFILE) as second, installation.agent(PROFILE) as third:
        second.call("list_tags")
        third.call("list_tags")
        return f"{with_one:.0f} MiB with one session, {(total() - with_one) / 2:.1f} MiB for each further one"


def show(medians: dict[int, dict[str, float]], rows: int) -> None:
    largest = medians[max(medians)]
    print(f"{'p50 in ms, worst first':<44}" + "".join(f"{size:>10,}" for size in medians))
    for way in ("tool", "hook", "grpc", "page", "command"):
        names = sorted((name for name in largest if name.startswith(way)), key=lambda name: -largest[name])
        for name in names[:rows]:
            print(f"{name:<44}" + "".join(f"{times.get(name, float('nan')):>10.2f}" for times in medians.values()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--facts", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--crowd", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--show", type=int, default=90, help="rows for each way in")
    options = parser.parse_args()

    medians: dict[int, dict[str, float]] = {}
    with scratch_installation() as installation, installation.agent(PROFILE) as agent:
        agent.call("create_profile", name=PROFILE, dir=".")
        survey = Survey(installation, agent)
        survey.crowd(options.crowd)
        for size in sorted(options.facts):
            survey.grow_to(size)
            medians[size] = survey.measure(options.rounds)
            memory = memory_report(installation)
            installation.run("down")
            started = time.perf_counter()
            installation.run("up")
            print(f"{size:,} facts: {memory}; `recalld up` {time.perf_counter() - started:.1f} s", flush=True)
    show(medians, options.show)


if __name__ == "__main__":
    main()
