"""The rolling buffer: recorded and cached footage goes oldest first. What the user kept or imported never does."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from oriel.store import locks
from oriel.store.maintenance.salvage import discard_if_empty, discard_segment
from oriel.store.sessions import BRIEF_US, kept_sessions, session_exists
from oriel.store.store import Store

ROW_BYTES = 160  # Of index for each frame, with its changes.
SEGMENTS_IN_LIMIT = 16
"""A recorder keeps each segment, and what it writes between two checks, to this fraction of the limit."""

_ROLLING = "ready AND sessions.kind != 'imported' AND sessions.id NOT IN (SELECT value FROM json_each(?))"
_FOOTAGE = "segments JOIN decks ON decks.id = segments.deck JOIN sessions ON sessions.id = session"
# By id, which no step of the clock upsets. But a file cached during a recording is older than the rest of that.
_OLDEST_FIRST = """coalesce((SELECT max(id) FROM sessions AS file WHERE file.id > session AND file.kind = 'cached'
    AND file.started_us - sessions.started_us BETWEEN 0 AND start_us), session), session DESC, start_us"""
_TEXT_BYTES = "SELECT total(text_bytes) FROM decks WHERE session = ?"
_BYTES = f"""bytes + desktop_bytes
    + {ROW_BYTES} * coalesce((SELECT max(number) FROM frames WHERE segment = segments.id), 0)"""


@dataclass(frozen=True)
class Usage:
    """The disk space that a store takes."""

    rolling_bytes: int
    lasting_bytes: int
    """Of what was kept or imported."""
    picture_bytes: int
    oldest_wall_us: int | None
    """How far back recorded footage goes."""


def usage(store: Store) -> Usage:
    kept = _kept(store)
    lasting = store._index.value(f"SELECT total({_BYTES}) FROM {_FOOTAGE} WHERE NOT ({_ROLLING})", kept)
    sql = f"SELECT total(text_bytes) FROM sessions JOIN decks ON session = sessions.id WHERE NOT ({_ROLLING})"
    lasting += store._index.value(sql, kept)
    oldest_us = store._index.value("SELECT min(wall_us) FROM segments")
    return Usage(_rolling_bytes(store, kept), int(lasting), store.counter("picture_bytes"), oldest_us)


def set_kept(store: Store, session: int, *, kept: bool) -> None:
    with store._audit.transaction(durable=True):
        store._audit.run(
            "INSERT OR IGNORE INTO kept VALUES (?)" if kept else "DELETE FROM kept WHERE session = ?", session
        )
        store.copy_decisions()


def expire_if_due(store: Store) -> None:
    """It never waits. While another process holds the lock, readers pass over what has expired."""
    if _expired(store) and (lock := locks.try_hold(store.maintenance_lock())):
        with lock:
            expire(store)


def expire(store: Store) -> None:
    """Remove the footage whose day is up. Hold the maintenance lock."""
    expired = _expired(store)
    for segment, session in expired:
        _roll(store, segment, session)
    if not all(session_exists(store, session) for session in {session for _, session in expired}):
        store._index.run("INSERT INTO search (search) VALUES ('optimize')")  # Until then, it keeps deleted words.
    store._index.shrink()


def roll_over(store: Store, limit_bytes: int | None, limit_stands: Callable[[], bool] = lambda: True) -> None:
    """With no limit, only by age. `limit_stands` is asked before each removal, since the user may be editing it."""
    expire(store)
    kept = _kept(store)
    closed = f"SELECT segments.id, session, {_BYTES} FROM {_FOOTAGE} WHERE {_ROLLING} AND state = 'closed'"
    # Short of the limit by what may be written before the next check.
    while limit_bytes and (excess := _rolling_bytes(store, kept) - limit_bytes * (1 - 2 / SEGMENTS_IN_LIMIT)) > 0:
        if not (oldest := store._index.rows(f"{closed} ORDER BY {_OLDEST_FIRST} LIMIT 256", kept)):
            break
        for segment, session, size in oldest:
            if not limit_stands():
                return
            text = store._index.value(_TEXT_BYTES, session)  # Of a microphone, this outweighs the segment itself.
            _roll(store, segment, session)
            if (excess := excess - size - (text - store._index.value(_TEXT_BYTES, session))) <= 0:
                break
    store._index.shrink()


def _expired(store: Store) -> list[tuple[int, int]]:
    """Each segment with its session."""
    sql = """SELECT segments.id, session FROM segments INDEXED BY segments_brief CROSS JOIN decks ON decks.id = deck
        WHERE brief AND wall_us < ? AND state = 'closed' AND session NOT IN (SELECT value FROM json_each(?))"""
    return [(row[0], row[1]) for row in store._index.rows(sql, store.clock.wall_us() - BRIEF_US, _kept(store))]


def _roll(store: Store, segment: int, session: int) -> None:
    # The user may have imported this cached file since it was listed. Whichever is marked first stands.
    sql = """UPDATE segments SET state = 'going' WHERE id = ?
        AND (SELECT kind FROM sessions WHERE id = ?) != 'imported' RETURNING id"""
    if store._index.value(sql, segment, session):
        discard_segment(store, segment)
        discard_if_empty(store, session)


def _rolling_bytes(store: Store, kept: str) -> int:
    footage = store._index.value(f"SELECT total({_BYTES}) FROM {_FOOTAGE} WHERE {_ROLLING}", kept)
    sql = f"""SELECT count(*) FROM sessions JOIN decks ON session = sessions.id JOIN moments ON deck = decks.id
        WHERE {_ROLLING}"""
    detections = ROW_BYTES * store._index.value(sql, kept)
    sql = f"SELECT total(text_bytes) FROM sessions JOIN decks ON session = sessions.id WHERE {_ROLLING}"
    return int(footage + detections + store._index.value(sql, kept))


def _kept(store: Store) -> str:
    return json.dumps(kept_sessions(store))
