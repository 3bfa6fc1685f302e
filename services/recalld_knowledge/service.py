"""Put the knowledge service together."""

from recalld_core.runtime import Runtime
from recalld_knowledge.lookups import Lookups
from recalld_knowledge.reading import Reading
from recalld_knowledge.store import Store
from recalld_knowledge.writing import Writing


async def start(runtime: Runtime) -> None:
    store = Store(runtime, await runtime.open_database("knowledge"))
    runtime.host("knowledge", Writing(store), Reading(store), Lookups(store.db))
