"""A shard's living points, in slices so small that a search waits little behind one."""

import pickle
from collections.abc import Iterable

from recalld_index.edge.shard import Shard
from recalld_index.store import Changes

_NEW_POINTS = 32
# More than one call changes, so that the copy gains on the writers.
_CHANGED_POINTS = 128


class Slices:
    """Goes through the keys in order, and again over those that change meanwhile."""

    def __init__(self, shard: Shard) -> None:
        self._shard = shard
        self._next_key: int | None = 0
        self._changed: set[int] = set()

    def note(self, keys: Iterable[int]) -> None:
        self._changed.update(keys)

    def take(self) -> tuple[bytes, bool]:
        """A slice, packed so that the parent need not read it, and whether the copy still lacks anything."""
        changed = [self._changed.pop() for _ in range(min(len(self._changed), _CHANGED_POINTS))]
        new: list[int] = []
        if self._next_key is not None:
            new, self._next_key = self._shard.keys_from(self._next_key, _NEW_POINTS)
        content = pickle.dumps((changed, self._shard.points({*changed, *new})))
        return content, self._next_key is not None or bool(self._changed)


def put_slice(shard: Shard, content: bytes) -> int:
    """Returns the number of points."""
    changed, points = pickle.loads(content)
    shard.apply(Changes(removed=changed))
    shard.apply(Changes(points))
    return len(points)
