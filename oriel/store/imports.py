"""The rows of imported files. One content is one session, found by its fingerprint and out of sight until ready."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from oriel.store.audit import Removal
from oriel.store.originals import InPlace, in_place_of
from oriel.store.segments import segments_of
from oriel.store.sessions import SessionKind
from oriel.store.store import Store

if TYPE_CHECKING:
    from oriel.store.packets import Header


class Import(NamedTuple):
    """The session that holds a content."""

    session: int
    kind: SessionKind
    ready: bool


def find_import(store: Store, fingerprint: str) -> Import | None:
    row = store._index.row("SELECT id, kind, ready FROM sessions WHERE fingerprint = ?", fingerprint)
    return Import(row["id"], row["kind"], bool(row["ready"])) if row else None


def unfinished_imports(store: Store) -> list[str]:
    """Their fingerprints. They are under way, or were cut off."""
    sql = "SELECT fingerprint FROM sessions WHERE fingerprint IS NOT NULL AND NOT ready"
    return [row["fingerprint"] for row in store._index.rows(sql)]


def set_ready(store: Store, session: int, *, ready: bool) -> None:
    with store.transaction(durable=True):
        store._index.run("UPDATE sessions SET ready = ? WHERE id = ?", ready, session)


def set_imported(store: Store, session: int) -> None:
    """Take a cached file out of the rolling buffer."""
    store._index.run("UPDATE sessions SET kind = 'imported' WHERE id = ?", session)


def remember_original(store: Store, identity: str, session: int) -> None:
    """So that `session_of_original` knows the file without reading it."""
    store._index.run("INSERT OR REPLACE INTO originals VALUES (?, ?)", identity, session)


def detach_original(store: Store, session: int) -> None:
    """The session no longer stands for its file, which can be imported afresh."""
    store._index.run("UPDATE sessions SET fingerprint = NULL WHERE id = ?", session)
    store._index.run("DELETE FROM originals WHERE session = ?", session)


def packet_sizes(store: Store, segment: int, start_us: int, end_us: int) -> Sequence[Iterable[int]]:
    """The time and size of each frame of a stretch, and whether it is a keyframe, in the order shown."""
    sql = """SELECT at_us, size, number = keyframe FROM frames
        WHERE segment = ? AND at_us >= ? AND at_us < ? ORDER BY at_us"""
    return store._index.rows(sql, segment, start_us, end_us)


def original_of(store: Store, session: int) -> InPlace | None:
    """None unless the session is read in place."""
    sql = """SELECT codec FROM sessions JOIN decks ON session = sessions.id JOIN segments ON deck = decks.id
        WHERE sessions.id = ? AND kind = 'cached'"""
    return in_place_of(store._index.value(sql, session))


def delete_decks(store: Store, session: int) -> None:
    """With all their rows. Files stay."""
    store._index.run("DELETE FROM decks WHERE session = ?", session)


def delete_session(store: Store, session: int) -> None:
    """With all its rows. Files stay."""
    store._index.run("DELETE FROM sessions WHERE id = ?", session)


def restore_import(store: Store, session: int, header: "Header") -> None:
    """Add an import's session again, not yet ready, if the index has lost it."""
    # The same content may have been imported anew while this session was lost; both have been given out.
    taken = find_import(store, header.fingerprint)
    fingerprint = None if taken and taken.session != session else header.fingerprint
    sql = """INSERT INTO sessions (id, name, kind, started_us, fingerprint, ready) VALUES (?, ?, ?, ?, ?, 0)
        ON CONFLICT (id) DO NOTHING"""
    store._index.run(sql, session, header.name, header.kind, header.started_us, fingerprint)


def restore_times(store: Store, removal: Removal) -> None:
    """Indexed again without its forgotten frames, a file's later ones can come out too early."""
    segment = segments_of(store, removal.session)[0]
    sql = "SELECT min(at_us) FROM frames WHERE segment = ? AND at_us >= ?"
    resumes_us = store._index.value(sql, segment.id, removal.start_us)
    if resumes_us is None or (lead_us := removal.end_us - resumes_us) <= 0:
        return
    from oriel.store.moments import defer_detection  # It loads NumPy, which opening a store must not.

    with store.transaction():
        sql = "UPDATE frames SET at_us = at_us + ? WHERE segment = ? AND at_us >= ?"
        store._index.run(sql, lead_us, segment.id, removal.start_us)
        store._index.run("UPDATE segments SET end_us = ? WHERE id = ?", segment.end_us + lead_us, segment.id)
        defer_detection(store, segment.deck, segment.end_us + lead_us)
