"""Who a call is for. It follows the call through every hop, and scopes every query."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal

Surface = Literal["grpc", "mcp", "plugin", "cli", "dashboard", "service"]


@dataclass(frozen=True, kw_only=True, slots=True)
class Caller:
    account_id: str = ""
    key_name: str = ""
    read_only: bool = False
    # Empty in a folder that has no profile yet: reads find nothing, and the database refuses writes.
    profile_id: str = ""
    profile_name: str = ""
    session_id: str = ""
    # The way in. Only holders of the service key can claim one; a client's own call is "grpc".
    surface: Surface = "service"

    def own(self, name: str) -> str:
        """Where a session or call of this name is kept. A read-only key must not steer those that can write."""
        return f"read-only:{name}" if self.read_only else name


_current: ContextVar[Caller] = ContextVar("caller")
_NOBODY = Caller()


def caller() -> Caller:
    return _current.get(_NOBODY)


@contextmanager
def acting_as(someone: Caller) -> Iterator[None]:
    token = _current.set(someone)
    try:
        yield
    finally:
        _current.reset(token)
