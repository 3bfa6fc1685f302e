"""Accuracy on a software project's facts: recall, automatic recall, and the similar facts and rules.

python -m benchmarks.coding coding.json
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from statistics import mean
from typing import Any

import grpc

from benchmarks.harness import Installation, McpClient, scratch_installation
from recalld.v1.recall_pb2 import RecallForPromptRequest
from recalld.v1.recall_pb2_grpc import RecallServiceStub

PROFILE = "project"


def measure_recall(agent: McpClient, queries: list[Any], ids: dict[str, str]) -> None:
    shares = defaultdict(list)
    for query in queries:
        found = {hit["id"] for hit in agent.call("recall", query=query["query"], limit=5)["hits"]}
        shares[query["type"]].append(mean(ids[name] in found for name in query["relevant"]))
    print(f"recall@5 {mean(share for group in shares.values() for share in group):.3f} over {len(queries)} queries")
    for kind, group in shares.items():
        print(f"  {kind:<15}{mean(group):.3f} over {len(group)}")


def measure_automatic_recall(recalld: Installation, data: Any, ids: dict[str, str]) -> None:
    metadata = (("authorization", f"Bearer {recalld.key()}"), ("recalld-profile", PROFILE))
    with grpc.insecure_channel(recalld.status()["grpc"]) as channel:
        stub = RecallServiceStub(channel)

        def quoted(prompt: str, limit: int) -> set[str]:
            request = RecallForPromptRequest(prompt=prompt, limit=limit)
            return {hit.id for hit in stub.RecallForPrompt(request, metadata=metadata).hits}

        for limit in (3, 4, 5):
            helped = mean(bool(quoted(q["query"], limit) & {ids[n] for n in q["relevant"]}) for q in data["queries"])
            print(f"automatic recall of up to {limit}: {helped:.3f} of queries get a relevant fact")
        quiet = mean(not quoted(prompt, 1) for prompt in data["silent"])
        print(f"automatic recall: {quiet:.3f} of silent prompts get none")


def flags_fact(agent: McpClient, first: str, second: str) -> bool:
    agent.call("fact_add", content=first)
    return bool(agent.call("fact_add", content=second)["similar"])


def flags_rule(agent: McpClient, first: str, second: str) -> bool:
    agent.call("create_rule", text=first)
    try:
        agent.call("create_rule", text=second)
    except RuntimeError as error:
        if "CONFLICT_SUGGESTED" not in str(error):
            raise
        return True
    return False


def measure_pairs(recalld: Installation, data: Any) -> None:
    for name, flags in (("similarFacts", flags_fact), ("similarRules", flags_rule)):
        flagged = defaultdict(list)
        for number, pair in enumerate(data[name]):
            with recalld.agent(f"{name.lower()}-{number}") as agent:
                flagged[pair["label"]].append(flags(agent, pair["a"], pair["b"]))
        print(f"{name} flagged:", ", ".join(f"{sum(f)} of {len(f)} {label}" for label, f in flagged.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = json.loads(parser.parse_args().data.read_bytes())
    with scratch_installation() as recalld:
        with recalld.agent(PROFILE) as agent:
            ids = {fact["id"]: agent.call("fact_add", content=fact["content"])["fact"]["id"] for fact in data["facts"]}
            measure_recall(agent, data["queries"], ids)
        measure_automatic_recall(recalld, data, ids)
        measure_pairs(recalld, data)


if __name__ == "__main__":
    main()
