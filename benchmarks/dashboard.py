"""The time of the dashboard's pages on a large profile, beside that of a recall.

    python -m benchmarks.dashboard [--facts 100000]

The facts are imported and embedded first. Each page is then fetched over HTTP on loopback, with its connection
kept, and the recall goes through `recalld mcp`. The slowest page is printed first.
"""

import argparse
import statistics
import time

import httpx2

from benchmarks.harness import Installation, scratch_installation
from benchmarks.transfer import write_facts

_ROUNDS = 20
_QUERY = "which port does the staging database listen on"
_SECTIONS = "inbox memory knowledge contacts rules rules/new voice assets topics actions runs sessions tags kv"
# A filter that few facts pass is the worst case for a list.
_FILTERS = (f"q={_QUERY}", "state=retired", "state=expired", "kind=glossary", "status=plan", "tag=rare", "subject=me")


def time_pages(installation: Installation) -> None:
    with installation.agent("work") as agent:
        topic = agent.call("create_topic", profile="large", title="Staging")["topic"]["id"]
        added = agent.call("fact_add", profile="large", content="Staging is on 6433.", tags=["rare"], topicId=topic)
        fact = added["fact"]["id"]
        recalls = []
        for _ in range(_ROUNDS):
            agent.call("recall", profile="large", query=_QUERY)
            recalls.append(agent.milliseconds)
    recall = statistics.median(recalls)
    paths = [*_SECTIONS.split(), "profiles", "access", f"memory/{fact}", f"graph/{fact}", f"topics/{topic}"]
    paths += [f"memory?{query}" for query in _FILTERS]
    with httpx2.Client(base_url=installation.status()["url"], follow_redirects=True, trust_env=False) as http:
        root = http.post("/dashboard/sign-in", data={"key": installation.key()}).url.path.removesuffix("/inbox")
        times = {path: statistics.median(_fetch(http, f"{root}/{path}") for _ in range(_ROUNDS)) for path in paths}
    print(f"p50 {recall:6.1f} ms          recall")
    for path in sorted(times, key=times.__getitem__, reverse=True):
        print(f"p50 {times[path]:6.1f} ms  {times[path] / recall:4.1f} x  {path}")


def _fetch(http: httpx2.Client, path: str) -> float:
    started = time.perf_counter()
    http.get(path).raise_for_status()
    return (time.perf_counter() - started) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--facts", type=int, default=100_000)
    count = parser.parse_args().facts
    with scratch_installation() as installation:
        write_facts(installation.root / "facts.jsonl", count)
        installation.run("import", "facts.jsonl", "--wait", "7200")
        time_pages(installation)


if __name__ == "__main__":
    main()
