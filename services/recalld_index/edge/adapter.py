"""The store of a local installation: starts the Edge process, and passes calls to it."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from recalld.errors import RecalldError, unavailable
from recalld_index.edge.child import Child
from recalld_index.edge.compaction import compact
from recalld_index.store import Card, Changes, Hit, Layout, Lookup, Payload, Selection

logger = logging.getLogger(__name__)

_RESTART_SECONDS = 0.5
# After a compaction that failed, perhaps on a full disk.
_RETRY_SECONDS = 60
# `Card._make` without its Python frame, since a search brings a hundred cards.
_as_card: Callable[[Any], Card] = partial(tuple.__new__, Card)


class EdgeStore:
    def __init__(self, folder: Path, layout: Layout) -> None:
        folder.parent.mkdir(parents=True, exist_ok=True)
        self._arguments = (str(folder), layout.scheme, str(layout.dimensions))
        self._lock_path = folder.with_suffix(".lock")
        self._child: Child | None = None
        self._connected = asyncio.Event()
        self._wasteful = asyncio.Event()
        self._writable = asyncio.Event()
        self._writable.set()
        self._supervisor = asyncio.create_task(self._supervise())

    async def generation(self) -> str:
        return str(await self._change("generation"))

    async def reset(self) -> str:
        return str(await self._change("reset"))

    async def payloads(self, keys: Sequence[int]) -> dict[int, Payload]:
        return dict(await self._call("payloads", keys))

    async def sample(self, selection: Selection, size: int) -> list[Card]:
        return list(map(_as_card, await self._call("sample", selection, size)))

    async def apply(self, changes: Changes) -> None:
        if await self._change("apply", changes):
            self._wasteful.set()

    async def search(self, lookups: Sequence[Lookup]) -> list[list[Hit]]:
        found = await self._call("search", lookups)
        return [[(_as_card(card), score) for card, score in hits] for hits in found]

    async def close(self) -> None:
        self._supervisor.cancel()
        await asyncio.wait([self._supervisor])

    async def _change(self, method: str, *arguments: object) -> Any:
        await self._writable.wait()
        return await self._call(method, *arguments)

    async def _call(self, method: str, *arguments: object) -> Any:
        if not self._connected.is_set():
            with suppress(TimeoutError):
                async with asyncio.timeout(4 * _RESTART_SECONDS):
                    await self._connected.wait()
        if self._child is None:
            raise unavailable("The index")
        return await self._child.call(method, *arguments)

    async def _supervise(self) -> None:
        while True:
            started = time.monotonic()
            try:
                logger.warning("The index's process ended with status %s, and starts again", await self._run())
            except OSError as error:
                logger.warning("The index's process could not start: %s", error)
            await asyncio.sleep(started + _RESTART_SECONDS - time.monotonic())

    async def _run(self) -> int:
        with self._lock_path.open("w") as lock:
            self._child = await Child.start(lock.fileno(), self._arguments)
            self._connected.set()
            compacting = asyncio.create_task(self._keep_compact(lock.fileno()))
            try:
                # After a compaction, the one that has hung up is no longer the one in charge.
                while not self._child.hung_up.is_set():
                    await self._child.hung_up.wait()
            finally:
                self._connected.clear()
                compacting.cancel()
                status, _ = await asyncio.gather(self._child.stop(), asyncio.wait([compacting]))
        return status

    async def _keep_compact(self, lock: int) -> None:
        while await self._wasteful.wait():
            try:
                await self._compact(lock)
            except (RecalldError, OSError) as error:
                logger.warning("The index's compaction is put off: %s", error)
                await asyncio.sleep(_RETRY_SECONDS)
            self._wasteful.clear()

    async def _compact(self, lock: int) -> None:
        assert self._child
        old, heir = self._child, await Child.start(lock, (*self._arguments, "heir"))
        try:
            await compact(old, heir, self._writable, self._switch)
        finally:
            await (old if self._child is heir else heir).stop()
            with suppress(RecalldError):
                await self._child.call("end_copy")

    def _switch(self, heir: Child) -> None:
        self._child = heir
