"""The shard's files, and whether they can be trusted to hold every acknowledged record."""

import json
import os
import shutil
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from recalld_core.heap import trim_heap
from recalld_index.edge.pages import release_pages
from recalld_index.edge.shard import Shard
from recalld_index.edge.slices import Slices, put_slice
from recalld_index.store import Changes, Layout

# Files on which the engine fails or crashes this often, with no clean stop between, are given up.
_MAX_FAILURES = 3
# The log is mapped, at 2 KB a point, and read only after a crash.
_RELEASE_AFTER = 128
# A shard is compacted when its changes outnumber its points by this many, and by half of its points.
_LEAST_WASTE = 1000


@dataclass(slots=True)
class _State:
    generation: str
    scheme: str
    # The folder of the shard that counts. Any other is left from a compaction.
    shard: str
    # Points written or removed in this shard. After a crash, those since the start are not counted.
    changes: int = 0
    # The boot in which the shard is open, or nothing after a clean stop.
    open_in: str = ""
    failures: int = 0
    # The size and time of change of each segment file, as of the last start or clean stop.
    files: dict[str, list[int]] = field(default_factory=dict)


class Folder:
    shard: Shard
    _state: _State

    def __init__(self, path: Path, layout: Layout, *, heir: bool = False) -> None:
        # Only the process in charge writes the state. An heir is not in charge yet, and a retired one no longer.
        self.in_charge = not heir
        self._path = path
        self._state_path = path / "state.json"
        self._layout = layout
        self._boot = _boot_id()
        self._slices: Slices | None = None
        self._unreleased = 0
        if heir:
            self._make_shard()
            return
        try:
            self._load()
        except BaseException as error:  # The engine's panics are not Exceptions.
            if self._state_path.exists():
                print(f"The index starts over: {error}", file=sys.stderr)
            self._create()

    def generation(self) -> str:
        return self._state.generation if self._is_whole() else self.reset()

    def reset(self) -> str:
        with suppress(Exception):  # Its files may be gone.
            self.shard.close()
        self._create()
        return self._state.generation

    def apply(self, changes: Changes) -> bool:
        """Returns whether a compaction is due."""
        self.shard.apply(changes)
        keys = changes.touched()
        if self._slices:
            self._slices.note(keys)
        self._state.changes += len(keys)
        self._release_log(len(keys))
        size = self.shard.size()
        return self._state.changes - size >= max(_LEAST_WASTE, size // 2)

    def start_copy(self) -> None:
        self._slices = Slices(self.shard)

    def next_slice(self) -> tuple[bytes, bool] | None:
        return self._slices.take() if self._slices else None

    def retire(self) -> str:
        self.in_charge = False
        return self._state.generation

    def take_slice(self, content: bytes) -> None:
        self._release_log(put_slice(self.shard, content))

    def settle(self) -> None:
        self.shard.flush()
        self._state.files = self._segment_files()
        trim_heap()

    def take_over(self, generation: str) -> None:
        self._state.generation, self._state.changes = generation, self.shard.size()
        # Writers wait for this. After a power cut the old state is not trusted either, so it needs no sync.
        self._save(sync=False)
        self.in_charge = True

    def end_copy(self) -> None:
        self._slices = None
        others = [path for path in self._path.glob("shard*") if path != self._shard_path]
        threading.Thread(target=_remove, args=[others]).start()

    def note_failure(self) -> None:
        if self.in_charge:
            self._state.failures += 1
            self._save()

    def close(self) -> None:
        if self._is_whole():
            self.shard.close()
            self._sync_files()
            self._state = replace(self._state, open_in="", failures=0, files=self._segment_files())
            self._save()

    @property
    def _shard_path(self) -> Path:
        return self._path / self._state.shard

    def _release_log(self, changes: int) -> None:
        self._unreleased += changes
        if self._unreleased >= _RELEASE_AFTER:
            self._unreleased = 0
            release_pages(self._shard_path / "wal")

    def _load(self) -> None:
        self._state = _State(**json.loads(self._state_path.read_bytes()))
        if doubt := self._doubt():
            raise ValueError(doubt)
        # Counted beforehand, since a crash leaves no chance to.
        self._state.open_in = self._boot
        self.note_failure()
        self.shard = Shard.load(self._shard_path)
        # Empties the log that a crash has left. A flush stops all searches, so there is none while they are served.
        self.shard.flush()
        self._state.failures -= 1
        self._mark_open()
        self.end_copy()
        # Loading touches every page of its files, and most of them are empty.
        release_pages(self._shard_path)
        trim_heap()

    def _doubt(self) -> str | None:
        if self._state.scheme != self._layout.scheme:
            return "the model or the keyword scheme has changed"
        if self._state.failures >= _MAX_FAILURES:
            return "the engine keeps failing on its files"
        # The log is not synced: it outlives a killed process, but not a machine that lost power.
        if self._state.open_in not in ("", self._boot):
            return "the machine stopped while it was open"
        if not self._is_whole() or (not self._state.open_in and self._state.files != self._segment_files()):
            return "its files were changed or removed"
        return None

    def _create(self) -> None:
        # The state goes first, so that half-removed files are never trusted.
        self._state_path.unlink(missing_ok=True)
        self._slices = None
        _remove(list(self._path.glob("shard*")))
        self._path.mkdir(mode=0o700, exist_ok=True)
        self._make_shard()
        self._mark_open()

    def _make_shard(self) -> None:
        # Never a name used before, which a thread may still be removing.
        self._state = _State(
            os.urandom(8).hex(), self._layout.scheme, f"shard-{os.urandom(4).hex()}", open_in=self._boot
        )
        self._shard_path.mkdir()
        self.shard = Shard.create(self._shard_path, self._layout.dimensions)

    def _mark_open(self) -> None:
        self._state.files = self._segment_files()
        self._save()

    def _is_whole(self) -> bool:
        shard = self._shard_path
        paths = [str(self._state_path), *(f"{shard}/{name}" for name in self._state.files)]
        return all(os.access(path, os.F_OK) for path in paths) and any(shard.glob("wal/*-*"))

    def _segment_files(self) -> dict[str, list[int]]:
        found = {path: path.stat() for path in self._shard_path.glob("segments/**/*") if path.is_file()}
        return {str(path.relative_to(self._shard_path)): [s.st_size, s.st_mtime_ns] for path, s in found.items()}

    def _sync_files(self) -> None:
        for path in self._shard_path.rglob("*"):
            with suppress(FileNotFoundError):
                _sync(path)

    def _save(self, *, sync: bool = True) -> None:
        draft = self._state_path.with_suffix(".draft")
        draft.write_text(json.dumps(asdict(self._state)))
        if sync:
            _sync(draft)
        draft.replace(self._state_path)
        if sync:
            _sync(self._path)


def _remove(folders: list[Path]) -> None:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


def _sync(path: Path) -> None:
    file = os.open(path, os.O_RDONLY)
    try:
        os.fsync(file)
    finally:
        os.close(file)


def _boot_id() -> str:
    if sys.platform == "darwin":
        return subprocess.check_output(["/usr/sbin/sysctl", "-n", "kern.bootsessionuuid"], text=True).strip()
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
