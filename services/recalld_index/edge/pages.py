"""Let go of mapped pages that the engine has touched and will not read again."""

import ctypes
import mmap
import os
import sys
from pathlib import Path


def release_pages(folder: Path) -> None:
    """Nothing is lost: a shared page stays in the system's file cache, and is mapped again if it is needed."""
    if sys.platform != "linux":
        return
    prefix, madvise = os.fsencode(folder.resolve()) + b"/", ctypes.CDLL(None).madvise
    for line in Path("/proc/self/maps").read_bytes().splitlines():
        if prefix in line:
            addresses, permissions, _ = line.split(maxsplit=2)
            start, end = (int(address, 16) for address in addresses.split(b"-"))
            if permissions.endswith(b"s"):
                madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), mmap.MADV_DONTNEED)
