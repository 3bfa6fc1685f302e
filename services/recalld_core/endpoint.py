"""What every call passes on its way to a handler, over a socket or in process."""

import logging
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

from google.protobuf.message import Message

from recalld.errors import Code, RecalldError
from recalld.transport import REQUEST_ID_HEADER
from recalld_core.auth import Authenticator, Metadata
from recalld_core.caller import acting_as
from recalld_core.contract import Rpc
from recalld_core.database import Database
from recalld_core.deadlines import deadline
from recalld_core.receipts import at_most_once
from recalld_core.telemetry import Observed, observe
from recalld_core.validation import validate

Handler = Callable[[Any], Awaitable[Message]]

_ADMITTED = nullcontext()

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Endpoint:
    rpc: Rpc
    handler: Handler
    authenticator: Authenticator
    # Where the service keeps its receipts.
    database: Database | None = None

    async def call(
        self, request: Message, metadata: Metadata, timeout: float, admission: AbstractContextManager[None] = _ADMITTED
    ) -> Message:
        """Run the handler. Whatever goes wrong comes out as a RecalldError."""
        with observe(Observed("server", self.rpc.path, metadata, internal=self.rpc.internal)), admission:
            return await self._run(request, metadata, timeout)

    async def _run(self, request: Message, metadata: Metadata, timeout: float) -> Message:
        try:
            async with deadline(timeout, f"The {self.rpc.service} service"):
                with acting_as(await self.authenticator.admit(self.rpc, metadata)):
                    validate(request)
                    if self.rpc.idempotent or not metadata.get(REQUEST_ID_HEADER):
                        return await self.handler(request)
                    async with at_most_once(self.rpc, request, str(metadata[REQUEST_ID_HEADER]), self.database):
                        return await self.handler(request)
        except RecalldError:
            raise
        except Exception:
            # Its text may hold SQL, a path or a row, so the caller gets none of it.
            logger.exception("%s failed", self.rpc.path)
            message = f"The {self.rpc.service} service failed. The server's log has the cause."
            raise RecalldError(Code.INTERNAL, message) from None
