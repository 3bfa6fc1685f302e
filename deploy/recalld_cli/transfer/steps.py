"""One export's or import's requests to the gateway."""

import json
import secrets
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

from recalld_cli.calls import RefusalError, current_client
from recalld_cli.terminal import CommandError
from recalld_core.transfer.file_format import LONG_STEP_SECONDS

_LONG_STEPS = ("snapshot", "commit")


class Transfer:
    def __init__(self) -> None:
        self.client = current_client()
        self._id = secrets.token_hex(16)

    def send(self, step: str, body: bytes = b"", **parameters: object) -> bytes:
        query = urlencode({"id": self._id} | {name: value for name, value in parameters.items() if value is not None})
        seconds = LONG_STEP_SECONDS if step in _LONG_STEPS else 0
        status, reply = self.client.post(f"/api/transfer/{step}?{query}", body, extra_seconds=seconds)
        # A transfer that has lost its server must fail, and not start another.
        self.client.starts_server = False
        if status != 200:
            raise RefusalError(json.loads(reply)["error"])
        return reply

    def ask(self, step: str, body: bytes = b"", **parameters: object) -> Any:
        return json.loads(self.send(step, body, **parameters))

    def discard(self) -> None:
        """Drop what is staged. If the server cannot be told, it does so itself later."""
        self.client.starts_server = False
        with suppress(CommandError):
            self.send("discard")
