"""Opening a store after anything, and keeping it within its limits."""

import os
import threading
import time
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from weakref import WeakSet

from oriel.base.clock import SECOND_US, SYSTEM_CLOCK, Clock
from oriel.base.errors import OrielError, SetupError
from oriel.ingest.limits import current_limit
from oriel.store import flags, locks, reserve
from oriel.store.imports import unfinished_imports
from oriel.store.maintenance.erasure import recover
from oriel.store.maintenance.marks import mark_footage
from oriel.store.maintenance.retention import expire_if_due, roll_over
from oriel.store.maintenance.salvage import settle_segments
from oriel.store.store import Store, ignoring_failed_writes, storage_errors

RETENTION_SECONDS = 60
EXPIRY_SECONDS = 30
QUICK_REBUILD_BYTES = 30_000_000  # Some twenty minutes of desk work, which takes about ten seconds.

_stores = WeakSet[Store]()
_homes = set[Path]()
_registry = threading.Lock()


def open_store(home: Path, clock: Clock = SYSTEM_CLOCK) -> Store:
    """Footage whose day is up is removed now, and for as long as the store stays open."""
    store = Store(home, clock)
    try:
        with storage_errors(home):
            if flags.is_on(store.home, "unindexed"):
                _rebuild_if_quick(store)
            mark_footage(home)
            with ignoring_failed_writes():
                recover(store)
                expire_if_due(store)
    except BaseException:
        store.close()
        raise
    with _registry:
        _stores.add(store)
        _start_timer()
    return store


def expire_once(home: Path) -> None:
    """For a process that has no other use for the store. What is wrong with it is for those that do to report."""
    with suppress(OrielError, OSError):
        if (home / "index.db").exists() and (home / "audit.db").exists():
            with Store(home) as store:
                recover(store)
                mark_footage(home)
                expire_if_due(store)


def keep_expiring(home: Path) -> None:
    """For as long as the process lives, whether or not it ever opens the store."""
    with _registry:
        _homes.add(home)
        _start_timer()


def enforce_retention(store: Store, own_limit: int | None = None, *, urgent: bool = False) -> None:
    """Whichever process is at hand does this, once a minute between them all. `own_limit` is as for `current_limit`."""
    lock, stamp = store.maintenance_lock(), store.lock_path("last-round")
    now = store.clock.wall_us() / SECOND_US
    recent = stamp.exists() and abs(now - stamp.stat().st_mtime) < RETENTION_SECONDS
    if (recent and not urgent) or locks.is_held(lock):
        return
    with ignoring_failed_writes(), locks.hold(lock):
        stamp.touch(mode=0o600)
        os.utime(stamp, (now, now))
        settle_segments(store)
        if unfinished_imports(store):
            from oriel.ingest.importer import sweep_imports

            sweep_imports(store)
        limit = partial(current_limit, store.home, "footage_limit", own_limit)
        limit_bytes = limit()
        roll_over(store, limit_bytes, lambda: limit() == limit_bytes)
        reserve.refill(store.home)


@cache
def _start_timer() -> None:
    threading.Thread(target=_run_timer, name="oriel expiry", daemon=True).start()


def _run_timer() -> None:
    time.sleep(2)  # A server lists its tools first, and most commands are over by then.
    while True:
        _expire_all()
        time.sleep(EXPIRY_SECONDS)


def _expire_all() -> None:
    with _registry:
        homes, stores = list(_homes), list(_stores)
    for home in homes:
        expire_once(home)
    for store in stores:
        with suppress(OrielError), storage_errors(store.home):  # It may have been closed.
            if not store.index_is_lost():
                expire_if_due(store)


def _rebuild_if_quick(store: Store) -> None:
    from oriel.ingest.rebuild import index_strays

    size = sum(path.stat().st_size for path in (store.home / "footage").glob("*/*"))
    if size > QUICK_REBUILD_BYTES:
        raise SetupError(
            f"The index of {store.home} is lost, but its {size / 1e6:,.0f} MB of footage is intact. "
            "Run `oriel check` to rebuild it."
        )
    with locks.hold(store.maintenance_lock()):
        if flags.is_on(store.home, "unindexed"):
            index_strays(store, lambda line: None)
