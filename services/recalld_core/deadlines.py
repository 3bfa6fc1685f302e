"""A call's deadline, which the calls that it makes inherit."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar

from recalld.errors import too_slow

_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)

# A callee's time ends this much sooner than its caller's, so the error names the part that is slow.
_HANDBACK = 0.95


def time_left() -> float:
    """Seconds that a callee may take: infinite outside a call."""
    return (_deadline.get() - time.monotonic()) * _HANDBACK


@asynccontextmanager
async def deadline(seconds: float, part: str) -> AsyncIterator[None]:
    """Cancel the block after `seconds`, or when the present deadline nears, and blame `part`."""
    seconds = min(seconds, time_left())
    token = _deadline.set(time.monotonic() + seconds)
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise too_slow(part) from None
    finally:
        _deadline.reset(token)
