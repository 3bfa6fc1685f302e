"""Time and memory for large documents, and what their embedding costs a recall.

python -m benchmarks.documents [--megabytes 1 10] [--quick]
"""

import argparse
import itertools
import random
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

import psutil

from benchmarks.harness import Installation, McpClient, percentile, scratch_installation, spread
from recalld_knowledge.sections import split

T = TypeVar("T")

_FACTS = 200
_RECALLS = 200
_VOCABULARY = 20_000
_SYLLABLES = [consonant + vowel for consonant in "bcdfglmnprstv" for vowel in "aeiou"]
_NEEDLE = "zyxwvut"
_SAMPLE_SECONDS = 0.05


class Writer:
    """Seeded prose whose words follow Zipf's law."""

    def __init__(self) -> None:
        self._chance = chance = random.Random(0)
        self._words = ["".join(chance.choices(_SYLLABLES, k=chance.randint(1, 4))) for _ in range(_VOCABULARY)]
        self._weights = list(itertools.accumulate(1 / rank for rank in range(1, _VOCABULARY + 1)))

    def sentence(self) -> str:
        words = self._chance.choices(self._words, cum_weights=self._weights, k=self._chance.randint(6, 20))
        return f"{' '.join(words).capitalize()}."

    def document(self, size: int) -> str:
        """Sections of one to six paragraphs, the last of which holds the needle."""
        parts, length = [], 0
        while length < size:
            lengths = [self._chance.randint(2, 9) for _ in range(self._chance.randint(1, 6))]
            paragraphs = (" ".join(self.sentence() for _ in range(count)) for count in lengths)
            parts.append("\n\n".join([f"## {self.sentence()[:40]}", *paragraphs]))
            length += len(parts[-1]) + 2
        return "\n\n".join([*parts, f"The last word is {_NEEDLE}.\n"])


def resident_megabytes(processes: list[psutil.Process]) -> float:
    """Of these processes and their children. Shared pages count in each."""
    total = 0
    for process in {one for parent in processes for one in (parent, *parent.children())}:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total / 2**20


def with_peak_rise(installation: Installation, work: Callable[[], T]) -> tuple[T, float]:
    """The work's result, and how far the memory of the server, its parser and its index rose meanwhile."""
    server = [psutil.Process(installation.status()["processes"]["server"])]
    before = peak = resident_megabytes(server)
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(work)
        while not running.done():
            peak = max(peak, resident_megabytes(server))
            time.sleep(_SAMPLE_SECONDS)
    return running.result(), peak - before


def recall_times(agent: McpClient, writer: Writer) -> Iterator[float]:
    while True:
        agent.call("recall", query=writer.sentence())
        yield agent.milliseconds


def pending(agent: McpClient) -> int:
    return int(agent.call("list_knowledge")["documents"][0]["pendingChunks"])


def store_and_find(agent: McpClient, content: str) -> float:
    started = time.perf_counter()
    agent.call("add_knowledge", title="Manual", content=content, source="manual")
    if not agent.call("search", query=_NEEDLE)["hits"]:
        raise SystemExit("The document's last word was not found.")
    return time.perf_counter() - started


def report_edits(content: str, edits: int = 20) -> None:
    """A section is embedded again exactly when its key is new."""
    paragraphs = content[:100_000].split("\n\n")
    before = {section.key for section in split("\n\n".join(paragraphs))}
    counts = []
    for place in random.Random(0).sample([n for n, text in enumerate(paragraphs) if text[0] != "#"], edits):
        edited = [*paragraphs[:place], f"{paragraphs[place]} One more sentence.", *paragraphs[place + 1 :]]
        counts.append(len({section.key for section in split("\n\n".join(edited))} - before))
    print(f"  a sentence added to a paragraph: one new section in {counts.count(1)} of {edits}, at most {max(counts)}")


def measure(megabytes: float, *, wait: bool) -> None:
    writer = Writer()
    content = writer.document(int(megabytes * 1e6))
    with scratch_installation() as installation, installation.agent("documents") as agent:
        for _ in range(_FACTS):
            agent.call("fact_add", content=writer.sentence())
        seconds, rise = with_peak_rise(installation, lambda: store_and_find(agent, content))
        print(f"{megabytes:g} MB: stored and found by keyword in {seconds:.2f} s; memory rose by {rise:.0f} MiB")
        busy = list(itertools.islice(recall_times(agent, writer), _RECALLS))
        print(f"  recall while it is embedded  {spread(busy)}   ({pending(agent)} sections still to go)")
        if not wait:
            return

        started = time.perf_counter()
        while pending(agent):
            time.sleep(1)
        print(f"  embedded after a further {time.perf_counter() - started:.0f} s")
        quiet = list(itertools.islice(recall_times(agent, writer), _RECALLS))
        print(f"  recall afterwards            {spread(quiet)}")
        print(f"  p95, while embedded against afterwards: {percentile(busy, 95) / percentile(quiet, 95):.1f} times")

        edited = content.replace(f"{_NEEDLE}.", f"{_NEEDLE}, and so it stays.")
        with installation.agent("documents") as other, ThreadPoolExecutor(1) as pool:
            editing = pool.submit(store_and_find, agent, edited)
            during = list(itertools.takewhile(lambda _: not editing.done(), recall_times(other, writer)))
        print(f"  one paragraph edited in {editing.result():.2f} s; slowest recall meanwhile {max(during):.0f} ms")
    report_edits(content)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--megabytes", type=float, nargs="+", default=[1, 10], help="the sizes of document")
    parser.add_argument("--quick", action="store_true", help="stop without waiting for the embedding")
    options = parser.parse_args()
    for megabytes in options.megabytes:
        measure(megabytes, wait=not options.quick)


if __name__ == "__main__":
    main()
