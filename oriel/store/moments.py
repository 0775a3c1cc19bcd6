"""Changes and moments, and the stretches in which change detection has still to run."""

import sqlite3
from typing import Literal

from oriel.base.clock import SECOND_US
from oriel.base.geometry import Box, Size
from oriel.change.moment import Change, Detections, Moment
from oriel.change.params import CHAPTER_US
from oriel.store.states import keep_states
from oriel.store.store import Store

MAX_CHANGES = 200
Pending = Literal["unwatched", "untracked"]
"""The tables of stretches that await change detection: for everything, and for their states alone."""
REACH_US = 120 * SECOND_US
"""How long before a window a moment may have begun and still be shown in it."""
_SHOWN = "deck = ?1 AND began_us <= ?3 AND shown_us BETWEEN ?2 AND ?3 AND weight"


class MomentWriter:
    """Stores the detections of one run of a change detector."""

    def __init__(self, store: Store, deck: int) -> None:
        self._store, self._index, self._deck = store, store._index, deck
        self._first_number = (store._index.value("SELECT max(number) FROM moments WHERE deck = ?", deck) or 0) + 1

    def keep(self, detections: Detections) -> None:
        if not (detections.changes or detections.moments or detections.states):
            return
        with self._index.transaction():
            changes = [(self._deck, change.at_us, *change.box, change.kind) for change in detections.changes]
            self._index.run_many("INSERT OR REPLACE INTO changes VALUES (?, ?, ?, ?, ?, ?, ?)", changes)
            for moment in detections.moments:
                self._upsert(moment)
            keep_states(self._store, self._deck, detections.states)

    def _upsert(self, moment: Moment) -> None:
        columns = "kind, began_us, ended_us, shown_us, x0, y0, x1, y1, width, height, weight"
        marks = ", ".join(f"?{number}" for number in range(3, 14))
        sql = f"""INSERT INTO moments (deck, number, {columns}) VALUES (?1, ?2, {marks})
            ON CONFLICT (deck, number) DO UPDATE SET ({columns}) = ({marks})"""
        times = moment.began_us, moment.ended_us, moment.shown_us
        values = moment.kind, *times, *moment.box, *moment.frame_size, moment.weight
        self._index.run(sql, self._deck, self._first_number + moment.number, *values)


def moments_during(store: Store, deck: int, start_us: int, end_us: int) -> list[Moment]:
    rows = store._index.rows(
        """SELECT * FROM moments WHERE deck = ? AND began_us BETWEEN ? AND ? AND coalesce(ended_us > ?, 1) AND weight
        ORDER BY began_us""",
        deck,
        start_us - REACH_US,
        end_us,
        start_us,
    )
    return [moment_of(row) for row in rows]


def count_moments(store: Store, deck: int, start_us: int, end_us: int) -> int:
    return int(store._index.value(f"SELECT count(*) FROM moments WHERE {_SHOWN}", deck, start_us, end_us))


def moments_shown(store: Store, deck: int, start_us: int, end_us: int, slot_us: int | None = None) -> list[Moment]:
    """In order. With `slot_us`, only the weightiest of each kind in each slot of that length."""
    sql = f"""SELECT *, max(weight) FROM moments WHERE {_SHOWN}
        GROUP BY coalesce(shown_us / ?4, id), kind ORDER BY shown_us, id"""
    return [moment_of(row) for row in store._index.rows(sql, deck, start_us, end_us, slot_us)]


def flashes_ending(store: Store, deck: int, after_us: int, until_us: int) -> list[Moment]:
    sql = """SELECT * FROM moments WHERE deck = ?1 AND began_us BETWEEN ?2 AND ?4
        AND kind IN ('flash', 'glitch') AND ended_us > ?3 AND ended_us <= ?4"""
    return [moment_of(row) for row in store._index.rows(sql, deck, after_us - REACH_US, after_us, until_us)]


def changes_after(store: Store, deck: int, after_us: int, within: Box) -> list[Change]:
    """The latest changes that touch a box, newest first."""
    sql = """SELECT * FROM changes WHERE deck = ? AND at_us > ? AND x1 > ? AND y1 > ? AND x0 < ? AND y0 < ?
        ORDER BY at_us DESC LIMIT ?"""
    rows = store._index.rows(sql, deck, after_us, *within, MAX_CHANGES)
    return [Change(row["at_us"], row["kind"], _box(row)) for row in rows]


def was_active(store: Store, deck: int, start_us: int, end_us: int) -> bool:
    """Whether anything changed or was said. A deck's first frame is no change."""
    sql = """SELECT 1 FROM changes WHERE deck = ?1 AND at_us BETWEEN ?2 AND ?3
            AND at_us > (SELECT min(start_us) FROM segments WHERE deck = ?1)
        UNION ALL SELECT 1 FROM moments WHERE deck = ?1 AND kind = 'glitch' AND weight AND began_us BETWEEN ?2 AND ?3
        UNION ALL SELECT 1 FROM events WHERE deck = ?1 AND kind = 'said' AND at_us BETWEEN ?2 AND ?3 LIMIT 1"""
    return bool(store._index.value(sql, deck, start_us, end_us))


def changes_until(store: Store, deck: int, at_us: int) -> list[Change]:
    """The changes that led up to a frame, newest first."""
    sql = "SELECT * FROM changes WHERE deck = ? AND at_us <= ? ORDER BY at_us DESC LIMIT ?"
    return [Change(row["at_us"], row["kind"], _box(row)) for row in store._index.rows(sql, deck, at_us, MAX_CHANGES)]


def defer_detection(store: Store, deck: int, end_us: int) -> None:
    """Leave a whole file's moments to be looked for when they are asked for, in place of any that it had."""
    with store.transaction():
        for table in ("moments", "changes", "states", "unwatched", "untracked"):
            store._index.run(f"DELETE FROM {table} WHERE deck = ?", deck)
        store._index.insert("unwatched", deck=deck, start_us=0, end_us=end_us)


def has_undetected(store: Store, session: int) -> bool:
    return bool(store._index.value("SELECT 1 FROM unwatched JOIN decks ON id = deck WHERE session = ?", session))


def undetected_within(store: Store, table: Pending, deck: int, start_us: int, end_us: int) -> list[tuple[int, int]]:
    """The parts of a stretch that await change detection."""
    sql = f"""SELECT max(start_us, ?2), min(end_us, ?3) FROM {table}
        WHERE deck = ?1 AND start_us < ?3 AND end_us > ?2 ORDER BY start_us"""
    return [(left, right) for left, right in store._index.rows(sql, deck, start_us, end_us)]


def discard_unfinished(store: Store, table: Pending, deck: int, start_us: int, end_us: int) -> None:
    """Remove what an attempt that was cut off left in an undetected stretch."""
    store._index.run("DELETE FROM states WHERE deck = ? AND at_us >= ? AND at_us < ?", deck, start_us, end_us)
    if table == "unwatched":
        sql = "DELETE FROM moments WHERE deck = ? AND began_us >= ? AND began_us < ?"
        store._index.run(sql, deck, start_us, end_us)


def mark_detected(store: Store, table: Pending, deck: int, start_us: int, end_us: int) -> None:
    """Of a part that `undetected_within` gave."""
    with store.transaction():
        sql = f"DELETE FROM {table} WHERE deck = ?1 AND start_us <= ?2 AND end_us > ?2 RETURNING *"
        _, first_us, last_us = store._index.rows(sql, deck, start_us)[0]
        rest = [(deck, left, right) for left, right in ((first_us, start_us), (end_us, last_us)) if left < right]
        store._index.run_many(f"INSERT INTO {table} VALUES (?, ?, ?)", rest)
        if table == "untracked":  # Format 1 read text by moments, and what it has read must not be logged twice.
            sql = """UPDATE states SET unread = 0 WHERE deck = ?1 AND at_us >= ?2 AND at_us < ?3 AND NOT EXISTS (
                SELECT 1 FROM moments INDEXED BY moments_unread WHERE deck = ?1 AND read_us IS NOT shown_us AND weight
                AND shown_us BETWEEN states.at_us AND states.at_us + ?4)"""
            store._index.run(sql, deck, start_us, end_us, CHAPTER_US)


def moment_of(row: sqlite3.Row) -> Moment:
    times = row["began_us"], row["ended_us"], row["shown_us"]
    size = Size(row["width"], row["height"])
    return Moment(row["number"], row["kind"], *times, _box(row), size, row["weight"])


def _box(row: sqlite3.Row) -> Box:
    return Box(row["x0"], row["y0"], row["x1"], row["y1"])
