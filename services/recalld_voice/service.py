"""Put the voice service together."""

from recalld_core.runtime import Runtime
from recalld_core.transfer.serving import Transfers
from recalld_voice.archive import ARCHIVE
from recalld_voice.atoms import Atoms
from recalld_voice.delivery import Delivery
from recalld_voice.groups import Groups
from recalld_voice.holds import Holds
from recalld_voice.registers import Registers


async def start(runtime: Runtime) -> None:
    database, peers = await runtime.open_database("voice"), runtime.peers
    holds = Holds(database, peers)
    transfers = Transfers(runtime, database, "voice", ARCHIVE)
    runtime.host(
        "voice",
        Atoms(database),
        Groups(database, peers),
        Registers(database, peers, holds),
        Delivery(database, peers),
        transfers,
    )
    runtime.keep_running(holds.outbox.work)
