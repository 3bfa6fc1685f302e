"""The store of a local installation: starts the Edge process, and passes calls to it."""

import asyncio
import logging
import pickle
import socket
import sys
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from recalld.errors import unavailable
from recalld_index.edge.frames import LENGTH, frame
from recalld_index.store import Card, Changes, Hit, Layout, Lookup, Payload, Selection

logger = logging.getLogger(__name__)

_RESTART_SECONDS = 0.5
_CLOSE_SECONDS = 30
# `Card._make` without its Python frame, since a search brings a hundred cards.
_as_card: Callable[[Any], Card] = partial(tuple.__new__, Card)


class EdgeStore:
    def __init__(self, folder: Path, layout: Layout) -> None:
        folder.parent.mkdir(parents=True, exist_ok=True)
        self._arguments = (str(folder), layout.scheme, str(layout.dimensions))
        self._writer: asyncio.StreamWriter | None = None
        self._connected = asyncio.Event()
        # The process answers in the order that it was asked.
        self._waiting: deque[asyncio.Future[Any]] = deque()
        self._supervisor = asyncio.create_task(self._supervise())

    async def generation(self) -> str:
        return str(await self._call("generation"))

    async def reset(self) -> str:
        return str(await self._call("reset"))

    async def payloads(self, keys: Sequence[int]) -> dict[int, Payload]:
        return dict(await self._call("payloads", keys))

    async def sample(self, selection: Selection, size: int) -> list[Card]:
        return list(map(_as_card, await self._call("sample", selection, size)))

    async def apply(self, changes: Changes) -> None:
        await self._call("apply", changes)

    async def search(self, lookups: Sequence[Lookup]) -> list[list[Hit]]:
        found = await self._call("search", lookups)
        return [[(_as_card(card), score) for card, score in hits] for hits in found]

    async def close(self) -> None:
        self._supervisor.cancel()
        await asyncio.wait([self._supervisor])

    async def _call(self, method: str, *arguments: object) -> Any:
        if not self._connected.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._connected.wait(), 4 * _RESTART_SECONDS)
        if self._writer is None or self._writer.is_closing():
            raise unavailable("The index")
        answer = asyncio.get_running_loop().create_future()
        self._waiting.append(answer)
        self._writer.write(frame((method, arguments)))
        return await answer

    async def _supervise(self) -> None:
        while True:
            started = time.monotonic()
            try:
                logger.warning("The index's process ended with status %s, and starts again", await self._run())
            except OSError as error:
                logger.warning("The index's process could not start: %s", error)
            await asyncio.sleep(started + _RESTART_SECONDS - time.monotonic())

    async def _run(self) -> int | None:
        ours, theirs = socket.socketpair()
        reader, writer = await asyncio.open_unix_connection(sock=ours)
        try:
            with theirs:
                # -P keeps the working folder, which may be anyone's project, out of the import path.
                command = (sys.executable, "-P", "-m", "recalld_index.edge.process", *self._arguments)
                process = await asyncio.create_subprocess_exec(*command, stdin=theirs.fileno())
        except BaseException:
            writer.close()
            raise
        self._writer = writer
        self._connected.set()
        try:
            await self._pass_answers(reader)
        finally:
            self._hang_up(writer)
            try:
                await asyncio.wait_for(process.wait(), _CLOSE_SECONDS)
            except TimeoutError:
                process.kill()
        return process.returncode

    async def _pass_answers(self, reader: asyncio.StreamReader) -> None:
        with suppress(asyncio.IncompleteReadError, OSError):
            while True:
                [size] = LENGTH.unpack(await reader.readexactly(LENGTH.size))
                result = pickle.loads(await reader.readexactly(size))
                if not (answer := self._waiting.popleft()).done():
                    answer.set_result(result)

    def _hang_up(self, writer: asyncio.StreamWriter) -> None:
        """The end of its input is what stops the process, so it cannot outlive us however we end."""
        self._connected.clear()
        writer.transport.abort()
        while self._waiting:
            if not (answer := self._waiting.popleft()).done():
                answer.set_exception(unavailable("The index"))
