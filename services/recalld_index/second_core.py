"""Whether a passage is embedded on two cores. That saves a third while both are free, and takes far longer if not."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

# The fixed cost of a passage, in tokens.
_OVERHEAD_TOKENS = 4
# Most crowds pass in a moment, so the pause starts short, and doubles with each slow run in a row.
_SHORTEST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.005, 1.0


class SecondCore:
    """Pauses the use of two cores whenever they were slower than one."""

    def __init__(self) -> None:
        # Seconds of CPU time for a token. A crowd does not change them, as it would the time on the clock.
        self._one_core_pace = 0.0
        self._pause = 0.0
        self._paused_until = 0.0

    @contextmanager
    def offer(self, *, tokens: int, busy: bool) -> Iterator[bool]:
        """Says whether to use two cores for the run in the block, and learns from its time."""
        work = tokens + _OVERHEAD_TOKENS
        if busy or not self._one_core_pace or time.monotonic() < self._paused_until:
            started = time.thread_time()
            yield False
            self._one_core_pace = (time.thread_time() - started) / work
            return
        started = time.monotonic()
        yield True
        ended = time.monotonic()
        crowded = ended - started > self._one_core_pace * work
        self._pause = min(max(2 * self._pause, _SHORTEST_PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS) if crowded else 0
        self._paused_until = ended + self._pause
