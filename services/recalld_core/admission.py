"""A bound on the calls that a process has in hand, so that overload is refused and never queued."""

from recalld.errors import Code, RecalldError


class Admission:
    """Held for the length of a call. It never waits, so nested calls cannot deadlock on it."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.in_hand = 0

    def __enter__(self) -> None:
        if self.in_hand >= self.limit:
            raise RecalldError(Code.RESOURCE_EXHAUSTED, "The server is overloaded, and did nothing. Try again shortly.")
        self.in_hand += 1

    def __exit__(self, *_: object) -> None:
        self.in_hand -= 1
