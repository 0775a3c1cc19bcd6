"""Keeping a session out of the rolling buffer, for `oriel keep` and the viewer."""

from pathlib import Path

from oriel.base.errors import OrielError
from oriel.looks.context import user_context
from oriel.looks.select import select_session
from oriel.store import locks
from oriel.store.imports import original_of
from oriel.store.maintenance.retention import set_kept
from oriel.store.originals import OriginalGone
from oriel.store.store import Store


def keep_session(store: Store, number: int, *, kept: bool) -> int:
    """Returns the session that holds the footage from now on."""
    if kept:
        number = _with_own_copy(store, number)
    with locks.hold(store.maintenance_lock()):  # A round that is under way would not see it.
        session = select_session(user_context(store), number)
        set_kept(store, session.id, kept=kept)
    return session.id


def _with_own_copy(store: Store, session: int) -> int:
    """A session that is read in place would last only as long as its file."""
    if not (original := original_of(store, session)):
        return session
    from oriel.ingest.importer import import_file, session_in_place  # It loads FFmpeg.

    path = Path(original.path)
    if not original.is_unchanged():
        raise OriginalGone(path)
    if session_in_place(store, path, original.identity) != session:
        raise OrielError(f"Session {session} has no copy of its file, and part was forgotten. Use `oriel export`.")
    return import_file(store, path, kind="cached")
