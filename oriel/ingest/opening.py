"""Opening a store after anything, and the rounds that keep it within its limits."""

import time
from pathlib import Path

from oriel.base.clock import SYSTEM_CLOCK, Clock
from oriel.base.errors import OrielError
from oriel.store import flags, locks
from oriel.store.maintenance.erasure import recover
from oriel.store.maintenance.retention import roll_over
from oriel.store.maintenance.salvage import settle_segments
from oriel.store.store import Store, storage_errors

ROUND_SECONDS = 60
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
    lock, stamp = store.lock_path("upkeep"), store.lock_path("last-round")
    recent = stamp.exists() and 0 <= time.time() - stamp.stat().st_mtime < ROUND_SECONDS
    if (recent and not urgent) or locks.is_held(lock):
        return
    with locks.hold(lock):
        stamp.touch(mode=0o600)
        settle_segments(store)
        if store.index.value("SELECT 1 FROM sessions WHERE NOT ready"):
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
    with locks.hold(store.lock_path("upkeep")):
        if flags.is_on(store.home, "unindexed"):
            index_strays(store, lambda line: None)
