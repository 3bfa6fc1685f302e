"""The Edge process: answers calls on its standard input, a socket, until that closes."""

import fcntl
import os
import pickle
import select
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path

from recalld_index.edge.folder import Folder
from recalld_index.edge.frames import LENGTH, frame
from recalld_index.store import Layout


def main(lock: int, path: Path, layout: Layout, *, heir: bool) -> None:
    parent = socket.socket(fileno=sys.stdin.fileno())
    parent.setblocking(True)
    # The parent stops us once it has drained its calls, or by dying.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: parent.shutdown(socket.SHUT_RD))
    _wait_for_predecessor(lock, parent)
    folder = Folder(path, layout, heir=heir)
    try:
        with suppress(ConnectionError, EOFError):
            _serve(parent, folder)
    except BaseException:
        # A batch may be half applied, and the engine's state is unknown. The parent starts us again.
        folder.note_failure()
        raise
    if not folder.in_charge:
        os._exit(0)  # The engine would flush a shard that is about to be removed.
    folder.close()


def _wait_for_predecessor(lock: int, parent: socket.socket) -> None:
    hang_up = select.poll()
    hang_up.register(parent, select.POLLHUP)
    while not hang_up.poll(10):
        with suppress(BlockingIOError):
            return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    sys.exit()


def _serve(parent: socket.socket, folder: Folder) -> None:
    while True:
        [size] = LENGTH.unpack(_read(parent, LENGTH.size))
        method, arguments = pickle.loads(_read(parent, size))
        target = folder if hasattr(folder, method) else folder.shard
        parent.sendall(frame(getattr(target, method)(*arguments)))


def _read(parent: socket.socket, size: int) -> bytes:
    """A signal, or a pause of the process, may cut a read short."""
    content = b""
    while len(content) < size:
        if not (part := parent.recv(size - len(content), socket.MSG_WAITALL)):
            raise EOFError
        content += part
    return content


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]), Layout(sys.argv[3], int(sys.argv[4])), heir=sys.argv[5:] == ["heir"])
