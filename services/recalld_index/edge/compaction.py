"""Drop what deleted and overwritten points leave behind, while the index goes on answering.

The engine frees neither, short of an `optimize()` that stops all searches, and making, flushing or closing a shard
stops them too. So a second process, the heir, fills a new shard with the living points and then takes over. Until it
names its shard in the state file, which is one rename, the old shard alone counts and holds every change.
"""

import asyncio
from collections.abc import Callable

from recalld.errors import unavailable
from recalld_index.edge.child import Child

# Between two slices, so that the heir leaves most of its core to prompts.
_PAUSE_SECONDS = 0.005


async def compact(old: Child, heir: Child, writable: asyncio.Event, switch: Callable[[Child], None]) -> None:
    """Call `switch` once the heir is in charge. Changes wait on `writable` for the last moment; searches never do."""
    await old.call("start_copy")
    await _catch_up(old, heir, _PAUSE_SECONDS)
    await heir.call("settle")
    await _catch_up(old, heir, _PAUSE_SECONDS)
    writable.clear()
    try:
        await _catch_up(old, heir, 0)
        await _hand_over(old, heir)
        switch(heir)
    finally:
        writable.set()
    # It answers in order, so the searches that it was still given are done after this.
    await old.call("payloads", [])


async def _catch_up(old: Child, heir: Child, pause: float) -> None:
    while True:
        if (taken := await old.call("next_slice")) is None:  # The index has started over.
            raise unavailable("The index")
        content, more = taken
        await heir.call("take_slice", content)
        if not more:
            return
        await asyncio.sleep(pause)


async def _hand_over(old: Child, heir: Child) -> None:
    try:
        await heir.call("take_over", await old.call("retire"))
    except BaseException:
        # Only the state file knows which shard counts now, so the index starts again from it.
        old.hang_up()
        raise
