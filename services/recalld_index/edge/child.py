"""One Edge process, as its parent sees it."""

import asyncio
import pickle
import socket
import sys
from collections import deque
from collections.abc import Sequence
from typing import Any

from recalld.errors import unavailable
from recalld_index.edge.frames import LENGTH, frame

_CLOSE_SECONDS = 30


class Child(asyncio.Protocol):
    _process: asyncio.subprocess.Process
    _link: asyncio.Transport

    def __init__(self) -> None:
        self.hung_up = asyncio.Event()
        # The process answers in the order that it was asked.
        self._waiting: deque[asyncio.Future[Any]] = deque()
        self._received = bytearray()

    @classmethod
    async def start(cls, lock: int, arguments: Sequence[str]) -> "Child":
        """Processes that are given the same open `lock` file may work on the folder together."""
        ours, theirs = socket.socketpair()
        with theirs:
            link, child = await asyncio.get_running_loop().create_unix_connection(cls, sock=ours)
            child._link = link
            # -P keeps the working folder, which may be anyone's project, out of the import path.
            command = (sys.executable, "-P", "-m", "recalld_index.edge.process", str(lock), *arguments)
            try:
                child._process = await asyncio.create_subprocess_exec(*command, stdin=theirs.fileno(), pass_fds=[lock])
            except BaseException:
                link.close()
                raise
        return child

    def call(self, method: str, *arguments: object) -> asyncio.Future[Any]:
        if self._link.is_closing():
            raise unavailable("The index")
        # First, since a call that waits but was never sent would take the next one's answer.
        message = frame((method, arguments))
        answer = asyncio.get_running_loop().create_future()
        self._waiting.append(answer)
        self._link.write(message)
        return answer

    def hang_up(self) -> None:
        """The end of its input is what stops the process, so it cannot outlive us however we end."""
        self.hung_up.set()
        self._link.abort()
        while self._waiting:
            if not (answer := self._waiting.popleft()).done():
                answer.set_exception(unavailable("The index"))

    async def stop(self) -> int:
        self.hang_up()
        try:
            async with asyncio.timeout(_CLOSE_SECONDS):
                return await self._process.wait()
        except TimeoutError:
            self._process.kill()
            return await self._process.wait()

    def data_received(self, data: bytes) -> None:
        self._received += data
        while len(self._received) >= LENGTH.size:
            end = LENGTH.size + LENGTH.unpack_from(self._received)[0]
            if len(self._received) < end:
                return
            result = pickle.loads(self._received[LENGTH.size : end])
            del self._received[:end]
            if not (answer := self._waiting.popleft()).done():
                answer.set_result(result)

    def connection_lost(self, exc: Exception | None) -> None:
        self.hang_up()
