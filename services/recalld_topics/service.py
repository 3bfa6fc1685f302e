"""Put the topics service together."""

from recalld_core.runtime import Runtime
from recalld_core.transfer.serving import Transfers
from recalld_topics.actions import Actions
from recalld_topics.archive import ARCHIVE
from recalld_topics.assets import Assets
from recalld_topics.lookups import Lookups
from recalld_topics.runs import Runs
from recalld_topics.store import Store
from recalld_topics.topic_mode import TopicMode
from recalld_topics.topics import Topics


async def start(runtime: Runtime) -> None:
    database = await runtime.open_database("topics")
    store = Store(runtime, database)
    transfers = Transfers(runtime, database, "topics", ARCHIVE)
    runtime.host(
        "topics",
        Topics(store),
        TopicMode(store),
        Actions(store),
        Assets(database),
        Runs(database),
        Lookups(database),
        transfers,
    )
