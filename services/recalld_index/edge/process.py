"""The Edge process: answers calls on its standard input, a socket, until that closes."""

import fcntl
import pickle
import select
import signal
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path

from recalld_index.edge.folder import Folder
from recalld_index.edge.frames import LENGTH, frame
from recalld_index.store import Layout

_IDLE_SECONDS = 1.0


def main(path: Path, layout: Layout) -> None:
    parent = socket.socket(fileno=sys.stdin.fileno())
    parent.setblocking(True)
    # The parent stops us once it has drained its calls, or by dying.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: parent.shutdown(socket.SHUT_RD))
    with path.with_suffix(".lock").open("w") as lock:
        _wait_for_predecessor(lock.fileno(), parent)
        folder = Folder(path, layout)
        try:
            with suppress(ConnectionError, EOFError):
                _serve(parent, folder)
        except BaseException:
            # A batch may be half applied, and the engine's state is unknown. The parent starts us again.
            folder.note_failure()
            raise
        folder.close()


def _wait_for_predecessor(lock: int, parent: socket.socket) -> None:
    hang_up = select.poll()
    hang_up.register(parent, select.POLLHUP)
    while not hang_up.poll(10):
        with suppress(BlockingIOError):
            return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    sys.exit()


def _serve(parent: socket.socket, folder: Folder) -> None:
    last_busy = time.monotonic()
    while True:
        if select.select([parent], [], [], _IDLE_SECONDS)[0]:
            [size] = LENGTH.unpack(_read(parent, LENGTH.size))
            method, arguments = pickle.loads(_read(parent, size))
            target = folder if hasattr(folder, method) else folder.shard
            parent.sendall(frame(getattr(target, method)(*arguments)))
            # Owners ask for the generation all the time, and nobody waits for them.
            if method != "generation":
                last_busy = time.monotonic()
        if time.monotonic() - last_busy >= _IDLE_SECONDS:
            folder.tidy()


def _read(parent: socket.socket, size: int) -> bytes:
    content = parent.recv(size, socket.MSG_WAITALL)
    if len(content) < size:
        raise EOFError
    return content


if __name__ == "__main__":
    main(Path(sys.argv[1]), Layout(sys.argv[2], int(sys.argv[3])))
