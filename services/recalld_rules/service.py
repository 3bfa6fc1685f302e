"""Put the rules service together."""

from recalld_core.runtime import Runtime
from recalld_core.transfer.serving import Transfers
from recalld_rules.adding import Adding
from recalld_rules.approval import ApprovalSettings
from recalld_rules.archive import ARCHIVE
from recalld_rules.conditions import Trials
from recalld_rules.editing import Editing
from recalld_rules.reading import Reading
from recalld_rules.store import Store


async def start(runtime: Runtime) -> None:
    store = Store(runtime, await runtime.open_database("rules"))
    transfers = Transfers(runtime, store.db, "rules", ARCHIVE)
    runtime.host(
        "rules", Reading(store), Adding(store), Editing(store), Trials(), ApprovalSettings(store.db), transfers
    )
