"""Which states and moments have text that is not among the events yet."""

from collections.abc import Sequence

from oriel.change.moment import Moment
from oriel.store import timeline
from oriel.store.audit import is_removed
from oriel.store.moments import moment_of
from oriel.store.sessions import Deck
from oriel.store.store import Store

_MOMENTS = """FROM moments INDEXED BY moments_unread
    WHERE deck = ?1 AND shown_us >= ?2 AND shown_us < ?3 AND read_us IS NOT shown_us AND weight"""
_STATES = "FROM states INDEXED BY states_unread WHERE deck = ?1 AND at_us >= ?2 AND at_us < ?3 AND unread"


def moments_in(store: Store, deck: int, start_us: int, end_us: int) -> list[Moment]:
    return [moment_of(row) for row in store._index.rows(f"SELECT * {_MOMENTS}", deck, start_us, end_us)]


def states_in(store: Store, deck: int, start_us: int, end_us: int) -> list[int]:
    """Their times, in order."""
    return [row[0] for row in store._index.rows(f"SELECT at_us {_STATES} ORDER BY at_us", deck, start_us, end_us)]


def slots_in(store: Store, deck: int, start_us: int, end_us: int, slot_us: int) -> set[int]:
    """With time cut into slots of this length, the numbers of those that have any, or await change detection."""
    sql = f"SELECT shown_us / ?4 {_MOMENTS} UNION SELECT at_us / ?4 {_STATES}"
    slots = {row[0] for row in store._index.rows(sql, deck, start_us, end_us, slot_us)}
    sql = "SELECT max(start_us, ?2), min(end_us, ?3) FROM unwatched WHERE deck = ?1 AND start_us < ?3 AND end_us > ?2"
    for left_us, right_us in store._index.rows(sql, deck, start_us, end_us):
        slots.update(range(left_us // slot_us, (right_us - 1) // slot_us + 1))
    return slots


def changes_in(store: Store, deck: int, start_us: int, end_us: int) -> list[tuple[int, ...]]:
    """The time and the box of each."""
    sql = "SELECT at_us, x0, y0, x1, y1 FROM changes WHERE deck = ? AND at_us BETWEEN ? AND ?"
    return [tuple(row) for row in store._index.rows(sql, deck, start_us, end_us)]


def mark_read(store: Store, deck: int, states_us: Sequence[int], moments: Sequence[Moment]) -> None:
    """A moment that is shown by another frame by now stays unread."""
    with store.transaction():
        sql = "UPDATE states SET unread = 0 WHERE deck = ? AND at_us = ?"
        store._index.run_many(sql, [(deck, at_us) for at_us in states_us])
        sql = "UPDATE moments SET read_us = ?3 WHERE deck = ?1 AND number = ?2 AND shown_us = ?3"
        store._index.run_many(sql, [(deck, moment.number, moment.shown_us) for moment in moments])


def is_kept(store: Store, deck: Deck, at_us: int) -> bool:
    """Whether the footage of this time is still there, and is not about to be erased."""
    frame = timeline.frame_at(store, deck, at_us)
    return bool(frame and at_us <= frame.segment_end_us) and not is_removed(
        store, deck.session, deck.name, at_us, at_us
    )
