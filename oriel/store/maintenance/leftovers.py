"""Files that outlast a `forget`. Windows refuses to delete one that is open, as in a player, a scanner or a backup."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from oriel.base.errors import OrielError
from oriel.store import locks
from oriel.store.audit import FOREVER_US, Removal, removals_of
from oriel.store.maintenance.erasure import takes_whole, touched_by
from oriel.store.maintenance.salvage import discard_folder, settle_segments
from oriel.store.segments import Segment, segments_where
from oriel.store.sessions import session_exists
from oriel.store.store import Store
from oriel.store.writers import live_writers

PATIENCE_SECONDS = 3.0  # A look or a virus scanner lets go of a file in a moment.
_REMEDY = "Close the program that has it open, or check its permissions; then run this again."


def check_can_cut(store: Store, removals: Sequence[Removal]) -> None:
    """A segment that is to lose only a part is changed in place. Were that refused halfway, the rest would wait."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    cut = [segment for part in removals for segment in touched_by(store, part) if not takes_whole(part, segment)]
    while locked := [path for segment in cut for path in _files_of(segment) if not _is_writable(path)]:
        if time.monotonic() > deadline:
            raise OrielError(f"Nothing was removed, since {locked[0]} cannot be changed. {_REMEDY}")
        time.sleep(0.1)


def remove_leftovers(store: Store, others: Sequence[Path] = ()) -> None:
    """Delete these and all files of forgotten footage, or else empty them and raise. Hold the maintenance lock."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    found = [*others, *_forgotten_files(store), *_stray_frames(store)]
    while (left := [path for path in found if not _deleted(path)]) and time.monotonic() < deadline:
        time.sleep(0.1)
    if found:
        settle_segments(store)
    if not left:
        for session in _emptied_sessions(store):
            discard_folder(store, session)
        return
    whole = [path for path in left if not _emptied(path)]
    first, *more = whole or left
    named = f"{first} and {len(more)} more" if more else first
    what = f"Some footage is still in {named}" if whole else f"The footage is erased, but an empty file stays: {named}"
    raise OrielError(f"{what}. {_REMEDY}")


def trial_folder(home: Path) -> Path:
    """Where `oriel doctor` records for a moment, while it holds `trial_lock`."""
    return home / "trial"


def trial_lock(home: Path) -> Path:
    return home / "locks" / "trial"


def _forgotten_files(store: Store) -> Iterator[Path]:
    for segment in segments_where(store, "state = 'going'"):
        parts = (part for part in removals_of(store, segment.session) if part.deck == segment.deck_name)
        if any(part.start_us <= segment.end_us and segment.start_us < part.end_us for part in parts):
            yield from _files_of(segment)
    for session in _emptied_sessions(store):
        yield from _files_under(store.session_folder(session))


def _emptied_sessions(store: Store) -> list[int]:
    """Those that were forgotten whole, and still have a folder."""
    decks = "SELECT session, deck, max(start_us = 0 AND end_us = ?) AS whole FROM removals GROUP BY session, deck"
    sql = f"SELECT session FROM ({decks}) GROUP BY session HAVING min(whole) OR max(deck = '')"
    rows = store._audit.rows(sql, FOREVER_US)
    return [number for (number,) in rows if store.session_folder(number).exists() and not session_exists(store, number)]


def _stray_frames(store: Store) -> list[Path]:
    """What a power cut, or a killed `oriel doctor`, has left."""
    newest = _files_under(store.home / "newest")
    with store.transaction():  # In which a writer makes its file.
        live = {str(writer.id) for writer in live_writers(store)}
    trial = [] if locks.is_held(trial_lock(store.home)) else _files_under(trial_folder(store.home))
    return [path for path in newest if path.name not in live] + trial


def _files_of(segment: Segment) -> list[Path]:
    return [path for path in segment.path.parent.glob("*") if path.stem == segment.path.stem]


def _files_under(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if not path.is_dir()]


def _is_writable(path: Path) -> bool:
    try:
        path.open("r+b").close()
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return True


def _deleted(path: Path) -> bool:
    """One that is only marked for deletion is still there, until its last reader closes it."""
    with suppress(OSError):
        path.unlink()
    try:
        path.lstat()
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return False


def _emptied(path: Path) -> bool:
    """Most programs that keep a file from being deleted still let it be written."""
    with suppress(OSError), path.open("r+b") as file:
        file.truncate(0)
        os.fsync(file.fileno())
        return True
    return False
