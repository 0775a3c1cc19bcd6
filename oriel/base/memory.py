"""Memory: keeping a long-lived process small under glibc, and files that never reach the disk."""

import ctypes
import gc
import os
import platform
import sys
from typing import BinaryIO

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
SPARE_BYTES = 16_000_000
_USUAL_THRESHOLDS = gc.get_threshold()
_glibc = ctypes.CDLL(None) if sys.platform == "linux" and platform.libc_ver()[0] == "glibc" else None


def share_heap() -> None:
    """Let any thread reuse what another has freed. For Oriel's own processes, before they start threads."""
    if _glibc:
        _glibc.mallopt(_M_ARENA_MAX, 1)
        # Otherwise each picture's memory goes back to the system, and faulting it in again takes milliseconds.
        _glibc.mallopt(_M_MMAP_THRESHOLD, SPARE_BYTES)
        _glibc.mallopt(_M_TRIM_THRESHOLD, SPARE_BYTES)


def defer_collection() -> None:
    """While modules load. They make many objects, and no garbage."""
    gc.set_threshold(1_000_000)


def resume_collection() -> None:
    gc.freeze()
    gc.set_threshold(*_USUAL_THRESHOLDS)


def release_freed_memory() -> None:
    if _glibc:
        _glibc.malloc_trim(0)


_CLOSE_ON_EXEC = 1


def memory_file(label: str) -> BinaryIO:
    """Unbuffered, for reading and writing."""
    # Pythons that are built against an old libc, as conda's are, have no os.memfd_create.
    descriptor = ctypes.CDLL(None, use_errno=True).memfd_create(label.encode(), _CLOSE_ON_EXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return os.fdopen(descriptor, "r+b", buffering=0)
