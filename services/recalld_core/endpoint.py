"""What every call passes on its way to a handler, over a socket or in process."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from google.protobuf.message import Message

from recalld.errors import Code, RecalldError
from recalld_core.auth import Authenticator, Metadata
from recalld_core.caller import acting_as
from recalld_core.contract import Rpc
from recalld_core.deadlines import deadline
from recalld_core.validation import validate

Handler = Callable[[Any], Awaitable[Message]]

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Endpoint:
    rpc: Rpc
    handler: Handler
    authenticator: Authenticator

    async def call(self, request: Message, metadata: Metadata, timeout: float) -> Message:
        """Run the handler. Whatever goes wrong comes out as a RecalldError."""
        try:
            async with deadline(timeout, f"The {self.rpc.service} service"):
                with acting_as(await self.authenticator.admit(self.rpc, metadata)):
                    validate(request)
                    return await self.handler(request)
        except RecalldError:
            raise
        except Exception:
            # Its text may hold SQL or a path, so it goes to the log alone.
            logger.exception("%s failed", self.rpc.path)
            message = f"The {self.rpc.service} service failed. The server's log has the cause."
            raise RecalldError(Code.INTERNAL, message) from None
