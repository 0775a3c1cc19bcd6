"""Locks, and signs of life. The system releases a lock when its holder dies, which no row in a table can promise.

A holder that is stopped releases nothing, so each writes its process id in the file, for those who wait to name it.
"""

import math
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import portalocker
from portalocker import LockFlags

from oriel.base.errors import SetupError
from oriel.store.files import private_file

if sys.platform == "win32":  # The default there polls once a second, and gives up after ten.
    from portalocker.portalocker import Win32Locker

    _lock, _unlock = Win32Locker().lock, Win32Locker().unlock
else:
    _lock, _unlock = portalocker.lock, portalocker.unlock

TURN_SECONDS, GAP_SECONDS = 0.1, 0.002
STOPPED_SECONDS = 0.1
"""How long a lock is waited for before its holder is looked at."""


class Busy(SetupError):
    """Another process holds a lock, and is stopped or has held it for too long."""


def hold(path: Path, *, shared: bool = False) -> BinaryIO:
    """Wait for the lock, unless its holder is stopped. Closing the file releases it."""
    file = private_file(path, "r+b")
    try:
        if shared:
            _lock(file, LockFlags.SHARED)
        else:
            _wait_for(file, math.inf)
    except BaseException:
        file.close()
        raise
    return file


def try_hold(path: Path) -> BinaryIO | None:
    file = private_file(path, "r+b")
    if _take(file):
        return file
    file.close()
    return None


class WriteLock:
    """A lock that is taken often, so its file stays open. Its holder may take it again; threads must take turns."""

    def __init__(self, path: Path) -> None:
        self.file, self.is_held = private_file(path, "r+b"), False
        self._turn_began = self._released = -math.inf

    @contextmanager
    def held(self, timeout_seconds: float) -> Iterator[None]:
        if self.is_held:
            yield
            return
        self._give_way()
        _wait_for(self.file, timeout_seconds)
        self.is_held = True
        try:
            yield
        finally:
            self.is_held, self._released = False, time.monotonic()
            _unlock(self.file)

    def _give_way(self) -> None:
        """Those who wait poll, and would never find the lock free between writes that follow each other closely."""
        now = time.monotonic()
        if now - self._released > GAP_SECONDS:
            self._turn_began = now
        elif now - self._turn_began > TURN_SECONDS:
            time.sleep(GAP_SECONDS)
            self._turn_began = time.monotonic()


def _take(file: BinaryIO) -> bool:
    try:
        _lock(file, LockFlags.EXCLUSIVE | LockFlags.NON_BLOCKING)
    except portalocker.AlreadyLocked:
        return False
    with suppress(OSError):  # The disk may be full.
        file.seek(0)
        file.write(b"%10d" % os.getpid())
    return True


def _wait_for(file: BinaryIO, timeout_seconds: float) -> None:
    began = time.monotonic()
    while not _take(file):
        waited = time.monotonic() - began
        if waited > STOPPED_SECONDS:
            pid, lock = _holder(file), f"the store's lock on {Path(file.name).name}"
            if pid and is_stopped(pid):
                raise Busy(f"Process {pid} is stopped, and holds {lock}. Resume it (`kill -CONT {pid}`), or end it.")
            if waited > timeout_seconds:
                holder = f"Process {pid}" if pid else "Another Oriel process"
                raise Busy(f"{holder} has held {lock} for {timeout_seconds:g} s. Try again, or end it if it is stuck.")
        time.sleep(min(0.0005 + waited / 200, 0.02))


def _holder(file: BinaryIO) -> int | None:
    with suppress(OSError, ValueError):  # Windows lets nobody read a locked file.
        file.seek(0)
        return int(file.read(10))
    return None


def is_stopped(pid: int) -> bool:
    """By Ctrl-Z, a signal or a debugger."""
    import psutil

    with suppress(psutil.Error):
        return psutil.Process(pid).status() in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP)
    return False


def is_held(path: Path, *, even_shared: bool = False) -> bool:
    """Whether someone holds the lock exclusively. Those who ask only that do not disturb each other."""
    probe = LockFlags.EXCLUSIVE if even_shared else LockFlags.SHARED
    try:
        with path.open("rb") as file:
            _lock(file, probe | LockFlags.NON_BLOCKING)
    except FileNotFoundError:
        return False
    except portalocker.LockException:
        return True
    return False


def want_recording(home: Path) -> BinaryIO:
    """For as long as the file stays open, which the system sees to however the server ends."""
    return hold(home / "locks" / "wanted", shared=True)


def is_wanted(home: Path) -> bool:
    return is_held(home / "locks" / "wanted", even_shared=True)


def recorder_lock(home: Path) -> Path:
    return home / "locks" / "served-recorder"


def standby_lock(home: Path) -> Path:
    return home / "locks" / "served-standby"


def failure_path(home: Path) -> Path:
    return home / "locks" / "served-failure"


def last_failure(home: Path) -> str:
    """Why the servers' recorder could not start, if it could not."""
    with suppress(FileNotFoundError):
        return failure_path(home).read_text(encoding="utf-8")
    return ""
