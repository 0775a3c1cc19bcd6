"""Logging when a deck was in motion: a visitor on a camera, a game being played, a video."""

from oriel.base.clock import SECOND_US
from oriel.store.events import Event, log_events
from oriel.store.store import Store

PAUSE_US = 3 * SECOND_US
"""Motion that takes up again within this is told as one."""
LONGEST_US = 30 * SECOND_US  # Of one event, so that notes from any time on tell of motion that was under way.
BRIEFEST_US = SECOND_US  # On a screen, less is a scroll.


def log_motion(store: Store, deck: int, start_us: int, *, is_camera: bool) -> None:
    """From this time on, log what is not in the log yet."""
    sql = """SELECT began_us, ended_us FROM moments WHERE deck = ?1 AND kind = 'motion' AND began_us >= ?2 AND weight
        AND NOT EXISTS (SELECT 1 FROM unwatched WHERE deck = ?1 AND start_us <= began_us AND began_us < end_us)
        AND NOT EXISTS (
            SELECT 1 FROM events WHERE deck = ?1 AND kind = 'motion' AND at_us BETWEEN began_us - ?3 AND began_us
            AND end_us >= ended_us
        ) ORDER BY began_us"""
    with store.transaction():
        events: list[Event] = []
        for began_us, ended_us in store._index.rows(sql, deck, start_us, LONGEST_US):
            if events and began_us <= min(events[-1].end_us + PAUSE_US, events[-1].at_us + LONGEST_US):
                events[-1] = events[-1]._replace(end_us=max(events[-1].end_us, ended_us))
            elif is_camera or ended_us - began_us >= BRIEFEST_US:
                events.append(Event(deck, "motion", began_us, ended_us))
        log_events(store, events)
