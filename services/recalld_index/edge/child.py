"""One Edge process, as its parent sees it."""

import asyncio
import pickle
import socket
import sys
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from recalld.errors import unavailable
from recalld_index.edge.frames import LENGTH, frame

_CLOSE_SECONDS = 30


class Child:
    def __init__(
        self, process: asyncio.subprocess.Process, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self.hung_up = asyncio.Event()
        self._process = process
        self._writer = writer
        # The process answers in the order that it was asked.
        self._waiting: deque[asyncio.Future[Any]] = deque()
        self._reading = asyncio.create_task(self._pass_answers(reader))

    @classmethod
    async def start(cls, lock: int, arguments: Sequence[str]) -> "Child":
        """Processes that are given the same open `lock` file may work on the folder together."""
        ours, theirs = socket.socketpair()
        with theirs:
            reader, writer = await asyncio.open_unix_connection(sock=ours)
            # -P keeps the working folder, which may be anyone's project, out of the import path.
            command = (sys.executable, "-P", "-m", "recalld_index.edge.process", str(lock), *arguments)
            try:
                process = await asyncio.create_subprocess_exec(*command, stdin=theirs.fileno(), pass_fds=[lock])
            except BaseException:
                writer.close()
                raise
        return cls(process, reader, writer)

    def call(self, method: str, *arguments: object) -> asyncio.Future[Any]:
        if self._writer.is_closing():
            raise unavailable("The index")
        # First, since a call that waits but was never sent would take the next one's answer.
        message = frame((method, arguments))
        answer = asyncio.get_running_loop().create_future()
        self._waiting.append(answer)
        self._writer.write(message)
        return answer

    def hang_up(self) -> None:
        """The end of its input is what stops the process, so it cannot outlive us however we end."""
        self.hung_up.set()
        self._reading.cancel()
        self._writer.transport.abort()
        while self._waiting:
            if not (answer := self._waiting.popleft()).done():
                answer.set_exception(unavailable("The index"))

    async def stop(self) -> int:
        self.hang_up()
        try:
            return await asyncio.wait_for(self._process.wait(), _CLOSE_SECONDS)
        except TimeoutError:
            self._process.kill()
            return await self._process.wait()

    async def _pass_answers(self, reader: asyncio.StreamReader) -> None:
        try:
            with suppress(asyncio.IncompleteReadError, OSError):
                while True:
                    [size] = LENGTH.unpack(await reader.readexactly(LENGTH.size))
                    result = pickle.loads(await reader.readexactly(size))
                    if not (answer := self._waiting.popleft()).done():
                        answer.set_result(result)
        finally:
            self.hang_up()
