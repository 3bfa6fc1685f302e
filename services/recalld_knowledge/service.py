"""Put the knowledge service together."""

from recalld_core.runtime import Runtime
from recalld_core.transfer.serving import Transfers
from recalld_knowledge.archive import ARCHIVE
from recalld_knowledge.lookups import Lookups
from recalld_knowledge.reading import Reading
from recalld_knowledge.store import Store
from recalld_knowledge.writing import Writing


async def start(runtime: Runtime) -> None:
    store = Store(runtime, await runtime.open_database("knowledge"))
    transfers = Transfers(runtime, store.db, "knowledge", ARCHIVE)
    runtime.host("knowledge", Writing(store), Reading(store), Lookups(store.db), transfers)
