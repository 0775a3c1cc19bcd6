"""Making footage ready for a call: importing a video that it names by path, and detecting the moments that it needs.

Only files that the user allowed are ever opened.
"""

import gc
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from oriel.base.errors import OrielError
from oriel.base.memory import release_freed_memory
from oriel.base.text import quoted
from oriel.ingest.importer import Progress, cache_in_place, import_file, session_in_place
from oriel.ingest.indexer import detect_window, pending_spans
from oriel.ingest.limits import current_limit
from oriel.ingest.opening import enforce_retention
from oriel.ingest.sampling import is_wide, sample_window
from oriel.ingest.sidecars import take_sidecars
from oriel.ingest.tracks import fetch_sound, sound_is_deferred
from oriel.looks.context import Call
from oriel.looks.paths import allowed_file, import_command, is_allowed
from oriel.store.originals import identity_of
from oriel.store.sessions import Deck, session_of_original

LONGEST_WAIT_SECONDS = 25  # A replay may wait twice, and clients give up after 60 s.
Work = Callable[[Progress], int | None]


@dataclass
class _Task:
    result: Future[int | None] = field(default_factory=Future)
    share: float = 0

    def report(self, share: float) -> None:
        self.share = share


_under_way: dict[Hashable, _Task] = {}


def import_if_path(call: Call, name: int | str | None) -> int | None:
    """For a path, the session with that file's present content, which is cached if there is none."""
    if not isinstance(name, str):
        return name
    path = allowed_file(name, call.settings.allow, call.grants, call.store.home)
    may_read = partial(is_allowed, allow=call.settings.allow, grants=call.grants)
    identity, size = "", 0
    with suppress(OSError):  # The import says what is wrong.
        identity, size = identity_of(about := path.stat()), about.st_size
    if known := session_of_original(call.store, identity) or session_in_place(call.store, path, identity):
        take_sidecars(call.store, known, path, may_read)
        return known
    own_limit = call.settings.own_limit("footage_limit")

    def cache(progress: Progress) -> int:
        if session := cache_in_place(call.store, path, progress):
            take_sidecars(call.store, session, path, may_read)
            return session
        limit_bytes = current_limit(call.store.home, "footage_limit", own_limit) or call.settings.footage_limit
        if size > limit_bytes / 2:  # Its copy would roll the user's recordings away.
            raise OrielError(
                f"{quoted(path.name)} has {size / 1e6:,.0f} MB, more than half of the footage limit. "
                f"Ask the user to run {import_command(path, call.store.home)}, then give the id that it prints."
            )
        return import_file(call.store, path, progress, kind="cached", may_read=may_read)

    session = _in_time(call, "Indexing the video", (path, identity), cache)
    enforce_retention(call.store, own_limit, urgent=True)
    return session


def detect_moments(call: Call, deck: Deck, start_us: int, end_us: int) -> None:
    """A long cached file's moments are looked for only where they are asked for. A wide window is only sampled."""
    store, window = call.store, (deck.id, start_us, end_us)
    if is_wide(store, deck, start_us, end_us):
        _in_time(call, "Sampling the video", window, partial(sample_window, store, deck, start_us, end_us))
    elif pending_spans(store, deck, start_us, end_us):
        _in_time(call, "Examining the video", window, partial(detect_window, store, deck, start_us, end_us))


def take_sound(call: Call, deck: Deck) -> None:
    """Sound that was left in its file stays there until its words are asked for."""
    if sound_is_deferred(call.store, deck.session):
        _in_time(call, "Reading the sound", deck.id, partial(fetch_sound, call.store, deck))


def _in_time(call: Call, doing: str, what: Hashable, work: Work) -> int | None:
    """Work that outlasts a client's timeout goes on, and the same call made again waits for that same work."""
    call.footage.release_files()
    key, mine = (call.store.home, doing, what), _Task()
    if not call.timed:
        return work(mine.report)
    if (task := _under_way.setdefault(key, mine)) is mine:
        threading.Thread(target=_run, args=(key, work), name="oriel import", daemon=True).start()
    deadline = call.deadline(LONGEST_WAIT_SECONDS)
    call.progress(f"{doing}: {task.share:.0%}")
    while not wait([task.result], timeout=0.2).done:
        call.progress(f"{doing}: {task.share:.0%}")
        if deadline.expired():
            raise OrielError(
                f"The video is still being read after {LONGEST_WAIT_SECONDS} s, and that goes on. Ask again."
            )
    return task.result.result()


def _run(key: Hashable, work: Work) -> None:
    task = _under_way[key]
    try:
        task.result.set_result(work(task.report))
    except BaseException as error:  # noqa: BLE001 - It is raised again in the call that waits.
        task.result.set_exception(error)
    finally:
        del _under_way[key]
        gc.collect()  # A finished tracker still holds pictures.
        release_freed_memory()
