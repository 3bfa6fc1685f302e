"""Put the recall service together."""

from recalld_core.runtime import Runtime
from recalld_recall.recall import Recall


async def start(runtime: Runtime) -> None:
    runtime.host("recall", Recall(runtime.peers))
