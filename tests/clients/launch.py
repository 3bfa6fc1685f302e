"""Start an agent client with a loopback port for its model: `python launch.py CHANNEL COMMAND…`.

In a network namespace of its own, that port is all that the client can reach. The listening socket goes back to
the test over the descriptor CHANNEL, and recalld's unix socket works across namespaces.
"""

import fcntl
import os
import socket
import struct
import sys

SIOCSIFFLAGS, IFF_UP = 0x8914, 1

if os.environ.pop("OWN_NETWORK", ""):
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
with socket.create_server(("127.0.0.1", 0)) as listener, socket.socket(fileno=int(sys.argv[1])) as channel:
    socket.send_fds(channel, [b"."], [listener.fileno()])
    os.environ["ANTHROPIC_BASE_URL"] = f"http://127.0.0.1:{listener.getsockname()[1]}"
os.execv(sys.argv[2], sys.argv[2:])
