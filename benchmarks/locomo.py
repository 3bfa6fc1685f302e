"""Recall and speed on LoCoMo (Maharana et al., 2024), through `recalld mcp`.

python -m benchmarks.locomo locomo.json [--peer path/to/mcp-server-qdrant] [--facts 1000]
"""

import argparse
import itertools
import json
import os
import re
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from benchmarks.harness import Installation, McpClient, mcp_client, percentile, scratch_installation, spread

T = TypeVar("T")

HITS = 10
PEER = "mcp-server-qdrant"
# The fifth holds questions that the conversation cannot answer.
CATEGORIES = (1, 2, 3, 4)


@dataclass(frozen=True)
class Conversation:
    turns: list[str]
    # Each question, with the turns that answer it.
    questions: list[tuple[str, set[str]]]


def read_conversations(path: Path) -> list[Conversation]:
    return [_conversation(sample) for sample in json.loads(path.read_bytes())]


def _conversation(sample: Any) -> Conversation:
    sessions = {name: turns for name, turns in sample["conversation"].items() if isinstance(turns, list)}
    texts = {}
    for name, turns in sessions.items():
        for turn in turns:
            date = sample["conversation"][f"{name}_date_time"]
            photo = f" (shares a photo: {turn['blip_caption']})" if turn.get("blip_caption") else ""
            texts[turn["dia_id"]] = " ".join(f"[{date}] {turn['speaker']}: {turn['text']}{photo}".split())
    questions = []
    for entry in sample["qa"]:
        cited = texts.keys() & re.findall(r"D\d+:\d+", str(entry.get("evidence")))
        if cited and entry["category"] in CATEGORIES:
            questions.append((entry["question"], {texts[turn_id] for turn_id in cited}))
    return Conversation(list(texts.values()), questions)


def one_profile(conversations: Sequence[Conversation], size: int) -> Conversation:
    """The first `size` turns, numbered if they must be repeated, and the questions that they answer."""
    turns = [turn for conversation in conversations for turn in conversation.turns]
    repeats = (f"{turn} ({number})" for number in itertools.count(2) for turn in turns)
    kept = list(itertools.islice(itertools.chain(turns, repeats), size))
    stored = set(kept)
    return Conversation(kept, [q for c in conversations for q in c.questions if q[1] <= stored])


@dataclass(frozen=True)
class Recalld:
    client: McpClient

    def add(self, text: str) -> None:
        self.client.call("fact_add", content=text)

    def search(self, query: str) -> list[str]:
        return [hit["content"] for hit in self.client.call("recall", query=query, limit=HITS)["hits"]]


@dataclass(frozen=True)
class Peer:
    client: McpClient

    def add(self, text: str) -> None:
        self.client.call_text("qdrant-store", information=text)

    def search(self, query: str) -> list[str]:
        return re.findall("<content>(.*?)</content>", " ".join(self.client.call("qdrant-find", query=query)))[:HITS]


Memory = Recalld | Peer


@contextmanager
def empty_memories(recalld: Installation, peer: Path | None, name: str) -> Iterator[dict[str, Memory]]:
    with ExitStack() as stack:
        memories: dict[str, Memory] = {"recalld": Recalld(stack.enter_context(recalld.agent(name)))}
        if peer:
            settings = {"QDRANT_LOCAL_PATH": f"peer-{name}", "COLLECTION_NAME": name}
            settings |= {"FASTMCP_CHECK_FOR_UPDATES": "off", "HF_HUB_DISABLE_TELEMETRY": "1"}
            client = mcp_client([str(peer.absolute())], os.environ | settings, recalld.root, quiet=True)
            memories[PEER] = Peer(stack.enter_context(client))
        yield memories


class Results:
    def __init__(self, calls_a_turn: int, pause: float) -> None:
        self._calls_a_turn = calls_a_turn
        self._pause = pause
        self._recall: dict[str, list[float]] = defaultdict(list)
        self._times: dict[str, dict[str, list[float]]] = {"add": defaultdict(list), "search": defaultdict(list)}

    def measure(self, memories: dict[str, Memory], conversation: Conversation, untimed: int = 0) -> None:
        for memory, turn in itertools.product(memories.values(), conversation.turns[:untimed]):
            memory.add(turn)
        for turn, name, memory in self._in_turns(conversation.turns[untimed:], memories):
            memory.add(turn)
            self._times["add"][name].append(memory.client.milliseconds)
        for (question, evidence), name, memory in self._in_turns(conversation.questions, memories):
            self._recall[name].append(len(evidence.intersection(memory.search(question))) / len(evidence))
            self._times["search"][name].append(memory.client.milliseconds)

    def _in_turns(self, items: Sequence[T], memories: dict[str, Memory]) -> Iterator[tuple[T, str, Memory]]:
        """The memories take turns, so that they meet the same state of the machine."""
        for start in range(0, len(items), self._calls_a_turn):
            for name, memory in memories.items():
                time.sleep(self._pause)
                yield from ((item, name, memory) for item in items[start : start + self._calls_a_turn])

    def show(self) -> None:
        for name, shares in self._recall.items():
            print(f"{name}\n  recall@{HITS} {statistics.mean(shares):.3f} over {len(shares)} questions")
            for call, times in self._times.items():
                print(f"  {call:<7}{spread(times[name])}")
        if PEER in self._recall:
            for call, times in self._times.items():
                ratio = percentile(times[PEER], 50) / percentile(times["recalld"], 50)
                print(f"{call}: recalld is {ratio:.2f} times as fast as {PEER} at p50")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer", type=Path, help=f"the executable of {PEER}, to run turn about with recalld")
    parser.add_argument("--facts", type=int, help="put this many turns in one profile, and time the last 200 adds")
    # The peer's threads spin on after each call, and with turns of 1 they do so on the cores of recalld's call.
    parser.add_argument("--turn", type=int, default=20, help="calls that one memory gets before the other's turn")
    parser.add_argument("--pause", type=float, default=0, help="seconds of quiet before each turn")
    options = parser.parse_args()

    conversations = read_conversations(options.data)
    if options.facts:
        conversations = [one_profile(conversations, options.facts)]
    results = Results(options.turn, options.pause)
    with scratch_installation() as recalld:
        for number, conversation in enumerate(conversations):
            with empty_memories(recalld, options.peer, f"conversation-{number}") as memories:
                results.measure(memories, conversation, untimed=max((options.facts or 0) - 200, 0))
    results.show()


if __name__ == "__main__":
    main()
