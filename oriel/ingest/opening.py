"""Opening a store after anything, and keeping it within its limits."""

import os
from pathlib import Path

from oriel.base.clock import SECOND_US, SYSTEM_CLOCK, Clock
from oriel.base.errors import OrielError
from oriel.store import flags, locks
from oriel.store.imports import unfinished_imports
from oriel.store.maintenance.erasure import recover
from oriel.store.maintenance.retention import roll_over
from oriel.store.maintenance.salvage import settle_segments
from oriel.store.store import Store, storage_errors

RETENTION_SECONDS = 60
QUICK_REBUILD_BYTES = 30_000_000  # Some twenty minutes of desk work, which takes about ten seconds.


def open_store(home: Path, clock: Clock = SYSTEM_CLOCK) -> Store:
    store = Store(home, clock)
    try:
        with storage_errors(home):
            if flags.is_on(store.home, "unindexed"):
                _rebuild_if_quick(store)
            recover(store)
    except BaseException:
        store.close()
        raise
    return store


def enforce_retention(store: Store, limit_bytes: int, *, urgent: bool = False) -> None:
    """Whichever process is at hand does this, once a minute between them all."""
    lock, stamp = store.maintenance_lock(), store.lock_path("last-round")
    now = store.clock.wall_us() / SECOND_US
    recent = stamp.exists() and abs(now - stamp.stat().st_mtime) < RETENTION_SECONDS
    if (recent and not urgent) or locks.is_held(lock):
        return
    with locks.hold(lock):
        stamp.touch(mode=0o600)
        os.utime(stamp, (now, now))
        settle_segments(store)
        if unfinished_imports(store):
            from oriel.ingest.importer import sweep_imports

            sweep_imports(store)
        roll_over(store, limit_bytes)


def _rebuild_if_quick(store: Store) -> None:
    from oriel.ingest.rebuild import index_strays

    size = sum(path.stat().st_size for path in (store.home / "footage").glob("*/*"))
    if size > QUICK_REBUILD_BYTES:
        raise OrielError(
            f"The index of {store.home} is lost, but its {size / 1e6:,.0f} MB of footage is intact. "
            "Run `oriel check` to rebuild it."
        )
    with locks.hold(store.maintenance_lock()):
        if flags.is_on(store.home, "unindexed"):
            index_strays(store, lambda line: None)
