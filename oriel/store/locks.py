"""Signs of life. The system releases a lock when its holder dies, which no row in a table can promise."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import portalocker
from portalocker import LockFlags

from oriel.store.files import private_file

if sys.platform == "win32":  # The default there polls once a second, and gives up after ten.
    from portalocker.portalocker import Win32Locker

    _lock = Win32Locker().lock
else:
    _lock = portalocker.lock


def hold(path: Path, *, shared: bool = False) -> BinaryIO:
    """Wait for the lock. Closing the file releases it."""
    file = private_file(path, "ab")
    _lock(file, LockFlags.SHARED if shared else LockFlags.EXCLUSIVE)
    return file


def try_hold(path: Path) -> BinaryIO | None:
    file = private_file(path, "ab")
    try:
        _lock(file, LockFlags.EXCLUSIVE | LockFlags.NON_BLOCKING)
    except portalocker.LockException:
        file.close()
        return None
    return file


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


def failure_path(home: Path) -> Path:
    return home / "locks" / "served-failure"


def last_failure(home: Path) -> str:
    """Why the servers' recorder could not start, if it could not."""
    with suppress(FileNotFoundError):
        return failure_path(home).read_text(encoding="utf-8")
    return ""
