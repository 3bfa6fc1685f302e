"""Put the recall service together."""

from recalld_core.runtime import Runtime
from recalld_recall.graph import Graph
from recalld_recall.recall import Recall
from recalld_recall.search import Search


async def start(runtime: Runtime) -> None:
    peers = runtime.peers
    runtime.host("recall", Recall(peers), Search(peers), Graph(peers, await runtime.open_database("recall")))
