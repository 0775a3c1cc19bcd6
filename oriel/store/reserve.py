"""Disk space set aside for `forget` on a full disk, since erasing takes room before it frees any."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from oriel.store.files import private_file

STEP_BYTES = 2**20
MOST_BYTES = 32 * STEP_BYTES


def refill(home: Path, spare_bytes: int = 2 * MOST_BYTES) -> None:
    """Make the reserve a little larger than the databases, if that leaves this much free."""
    with suppress(OSError):
        databases = sum(path.stat().st_size for path in home.glob("*.db"))
        wanted = min(MOST_BYTES, (databases // STEP_BYTES + 2) * STEP_BYTES)
        path = home / "reserve"
        missing = wanted - (path.stat().st_size if path.exists() else 0)
        if databases and missing > 0 and (room := shutil.disk_usage(home).free - spare_bytes) > 0:
            with private_file(path, "ab") as file:
                file.write(os.urandom(min(missing, room)))  # A disk that compresses would set no room aside for zeros.


@contextmanager
def released(home: Path) -> Iterator[None]:
    """If the disk is full, give the reserve up for a while."""
    if not (home / "reserve").exists() or shutil.disk_usage(home).free > MOST_BYTES:
        yield
        return
    with suppress(OSError):
        (home / "reserve").unlink()
    try:
        yield
    finally:
        refill(home, spare_bytes=0)
