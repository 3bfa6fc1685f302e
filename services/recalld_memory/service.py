"""Put the memory service together."""

from recalld_core.runtime import Runtime
from recalld_core.transfer.serving import Transfers
from recalld_memory.archive import ARCHIVE
from recalld_memory.conflicts import Conflicts
from recalld_memory.contacts import Contacts
from recalld_memory.derived import DerivedFacts
from recalld_memory.facts import Facts
from recalld_memory.lookups import Lookups
from recalld_memory.store import Store


async def start(runtime: Runtime) -> None:
    store = Store(runtime, await runtime.open_database("memory"))
    transfers = Transfers(runtime, store.db, "memory", ARCHIVE)
    runtime.host(
        "memory", Facts(store), Conflicts(store), Contacts(store), DerivedFacts(store), Lookups(store), transfers
    )
