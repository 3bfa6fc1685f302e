"""Put the recall service together."""

from recalld_core.runtime import Runtime
from recalld_core.transfer.serving import Transfers
from recalld_recall.archive import ARCHIVE
from recalld_recall.graph import Graph
from recalld_recall.recall import Recall
from recalld_recall.search import Search


async def start(runtime: Runtime) -> None:
    database, peers = await runtime.open_database("recall"), runtime.peers
    transfers = Transfers(runtime, database, "recall", ARCHIVE)
    runtime.host("recall", Recall(peers), Search(peers), Graph(peers, database), transfers)
