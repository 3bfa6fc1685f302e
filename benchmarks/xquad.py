"""Finding English paragraphs from questions in several languages: XQuAD (Artetxe, Ruder and Yogatama, 2019).

python -m benchmarks.xquad xquad.json
"""

import argparse
import json
import time
from collections import defaultdict
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.harness import McpClient, scratch_installation


def add_article(agent: McpClient, article: Any) -> str:
    content = "\n\n".join(f"## Part {n + 1}\n\n{paragraph}" for n, paragraph in enumerate(article["paragraphs"]))
    document_id: str = agent.call("add_knowledge", title=article["title"], content=content)["document"]["id"]
    while agent.call("get_knowledge", id=document_id)["document"].get("pendingChunks"):
        time.sleep(0.05)
    return document_id


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = json.loads(parser.parse_args().data.read_bytes())
    right = defaultdict(list)
    with scratch_installation() as recalld, recalld.agent("articles") as agent:
        ids = [add_article(agent, article) for article in data["documents"]]
        for question in data["questions"]:
            [hit] = agent.call("recall", query=question["question"], limit=1)["hits"]
            in_paragraph = hit["heading"].endswith(f"Part {question['paragraph'] + 1}")
            right[question["language"]].append(in_paragraph and hit["documentId"] == ids[question["document"]])
    for language, results in right.items():
        print(f"{language}  hit@1 {mean(results):.3f} over {len(results)} questions")
    print(f"mean of the others than English: {mean(mean(r) for language, r in right.items() if language != 'en'):.3f}")


if __name__ == "__main__":
    main()
