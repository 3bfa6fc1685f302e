"""Give freed memory back to the system. Standard library only."""

import ctypes


def trim_heap() -> None:
    """glibc keeps what was freed between blocks that are in use. Other C libraries have no such call."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
