"""One kept-alive HTTP connection to the gateway.

It parses with httptools: `http.client` would add a tenth to the time of a recall, and a third to a bridge's start.
"""

import os
import select
import socket
from pathlib import Path
from urllib.parse import urlsplit

from httptools import HttpParserError, HttpResponseParser

from recalld_core.home import read_key

_CONNECT_SECONDS = 5
_CHUNK_BYTES = 1 << 16


class _Reply:
    """What the parser calls."""

    def __init__(self) -> None:
        self.chunks: list[bytes] = []
        self.complete = False

    def on_body(self, chunk: bytes) -> None:
        self.chunks.append(chunk)

    def on_message_complete(self) -> None:
        self.complete = True


class Connection:
    def __init__(self, link: socket.socket, key: str, host: str = "localhost", prefix: str = "") -> None:
        self._link = link
        self._prefix = prefix
        self._headers = f"Host: {host}\r\nAuthorization: Bearer {key}\r\nContent-Type: application/json\r\n"

    @classmethod
    def local(cls, path: Path, key_file: Path) -> "Connection":
        with socket.socket(socket.AF_UNIX) as link:
            link.connect(os.fspath(path))
            return cls(link.dup(), read_key(key_file))

    @classmethod
    def remote(cls, url: str, key: str) -> "Connection":
        parts = urlsplit(url)
        secure = parts.scheme == "https"
        link = socket.create_connection((parts.hostname, parts.port or (443 if secure else 80)), _CONNECT_SECONDS)
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if secure:
            import ssl  # It takes 4 MiB, which a local session does without.

            link = ssl.create_default_context().wrap_socket(link, server_hostname=parts.hostname)
        return cls(link, key, parts.netloc.encode("idna").decode(), parts.path.rstrip("/"))

    def post(self, path: str, body: bytes, seconds: float) -> tuple[int, bytes]:
        """The reply's status and body. Raises OSError if none comes."""
        head = f"POST {self._prefix}{path} HTTP/1.1\r\n{self._headers}Content-Length: {len(body)}\r\n\r\n"
        self._link.settimeout(seconds)
        self._link.sendall(head.encode() + body)
        reply = _Reply()
        parser = HttpResponseParser(reply)
        while not reply.complete:
            if not (data := self._link.recv(_CHUNK_BYTES)):
                raise ConnectionResetError
            try:
                parser.feed_data(data)
            except HttpParserError:
                raise ConnectionAbortedError from None
        return parser.get_status_code(), b"".join(reply.chunks)

    def is_open(self) -> bool:
        """An idle connection has something to read only if the server has closed it."""
        return not select.select([self._link], [], [], 0)[0]

    def close(self) -> None:
        self._link.close()
