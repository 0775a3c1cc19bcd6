"""Making footage ready for a call: importing a video that it names by path, and detecting the moments that it needs.

Only files that the user allowed are ever opened.
"""

import gc
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from contextlib import suppress

from oriel.base.errors import OrielError
from oriel.base.memory import release_freed_memory
from oriel.base.text import quoted
from oriel.ingest.importer import import_file
from oriel.ingest.indexer import detect_window, pending_spans
from oriel.ingest.limits import current_limit
from oriel.ingest.opening import enforce_retention
from oriel.ingest.original import identity_of
from oriel.looks.context import Call
from oriel.looks.paths import allowed_file, import_command
from oriel.store.sessions import Deck, session_of_original

LONGEST_WAIT_SECONDS = 25  # A replay may wait twice, and clients give up after 60 s.

_under_way: dict[Hashable, Future[int | None]] = {}


def import_if_path(call: Call, name: int | str | None) -> int | None:
    """For a path, the session with that file's present content, which is cached if there is none."""
    if not isinstance(name, str):
        return name
    path = allowed_file(name, call.settings.allow, call.grants, call.store.home)
    identity, size = "", 0
    with suppress(OSError):  # The import says what is wrong.
        identity, size = identity_of(about := path.stat()), about.st_size
    if known := session_of_original(call.store, identity):
        return known
    own_limit = call.settings.own_limit("footage_limit")
    limit_bytes = current_limit(call.store.home, "footage_limit", own_limit) or call.settings.footage_limit
    if size > limit_bytes / 2:  # Its copy would roll the user's recordings away.
        raise OrielError(
            f"{quoted(path.name)} has {size / 1e6:,.0f} MB, more than half of the footage limit. "
            f"Ask the user to run {import_command(path, call.store.home)}, then give the id that it prints."
        )
    session = _in_time(call, (path, identity), lambda: import_file(call.store, path, kind="cached"))
    enforce_retention(call.store, own_limit, urgent=True)
    return session


def detect_moments(call: Call, deck: Deck, start_us: int, end_us: int) -> None:
    """A long cached file's moments are looked for only where they are asked for."""
    if pending_spans(call.store, deck, start_us, end_us):
        _in_time(call, (deck.id, start_us, end_us), lambda: detect_window(call.store, deck, start_us, end_us))


def _in_time(call: Call, what: Hashable, work: Callable[[], int | None]) -> int | None:
    """Work that outlasts a client's timeout goes on, and the same call made again waits for that same work."""
    call.footage.release_files()
    if not call.timed:
        return work()
    key, mine = (call.store.home, what), Future[int | None]()
    if (future := _under_way.setdefault(key, mine)) is mine:
        threading.Thread(target=_run, args=(key, work), name="oriel import", daemon=True).start()
    deadline = call.deadline(LONGEST_WAIT_SECONDS)
    while not wait([future], timeout=0.2).done:
        if deadline.expired():
            raise OrielError(
                f"The video is still being read after {LONGEST_WAIT_SECONDS} s, and that goes on. Ask again."
            )
    return future.result()


def _run(key: Hashable, work: Callable[[], int | None]) -> None:
    future = _under_way[key]
    try:
        future.set_result(work())
    except BaseException as error:  # noqa: BLE001 - It is raised again in the call that waits.
        future.set_exception(error)
    finally:
        del _under_way[key]
        gc.collect()  # A finished tracker still holds pictures.
        release_freed_memory()
