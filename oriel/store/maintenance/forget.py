"""`forget`: working out exactly what will go, and then removing it for good."""

import time
from dataclasses import asdict, dataclass

from oriel.base.errors import OrielError
from oriel.store import locks, timeline
from oriel.store.audit import FOREVER_US, Removal, forget_look
from oriel.store.maintenance.erasure import finish_removals, looks_showing, recover, scrub
from oriel.store.sessions import Deck, Session
from oriel.store.store import Store

CUT_SECONDS = 15


@dataclass(frozen=True)
class Plan:
    """What a `forget` will remove."""

    removals: list[Removal]
    looks: list[int]


def plan_range(store: Store, session: Session, start_us: int = 0, end_us: int = FOREVER_US) -> Plan:
    """Every frame that was showing at any time in the range, and those that cannot be decoded without them."""
    if session.live:
        end_us = min(end_us, session.end_us)
        _close_segments(store, session, end_us)
    removals = [removal for deck in session.decks if (removal := _widened(store, deck, start_us, end_us))]
    return Plan(removals, sorted({look for removal in removals for look in looks_showing(store, removal)}))


def forget(store: Store, plan: Plan) -> None:
    with locks.hold(store.maintenance_lock()):
        with store._audit.transaction(durable=True):
            for removal in plan.removals:
                store._audit.insert("removals", asked_us=store.clock.wall_us(), **asdict(removal))
            for look_id in plan.looks:
                forget_look(store, look_id)
        finish_removals(store)
        scrub(store)


def _close_segments(store: Store, session: Session, end_us: int) -> None:
    """Have the recorders move on to new segments, which they do without a gap."""
    store._index.run("UPDATE writers SET cut_us = ? WHERE session = ?", end_us, session.id)
    sql = "SELECT 1 FROM segments JOIN decks ON decks.id = deck WHERE state = 'open' AND session = ? AND start_us <= ?"
    deadline = time.monotonic() + CUT_SECONDS
    while store._index.value(sql, session.id, end_us):
        if time.monotonic() > deadline:
            raise OrielError(f"The recorder has not answered in {CUT_SECONDS} s. Run `oriel stop`, then try again.")
        time.sleep(0.05)
        recover(store)  # It may have died meanwhile.


def _widened(store: Store, deck: Deck, start_us: int, end_us: int) -> Removal | None:
    if start_us == 0 and end_us == FOREVER_US:
        return Removal(deck.session, deck.name, 0, FOREVER_US)  # Also for looks at footage that has rolled over.
    first, last = (timeline.frame_at(store, deck, at_us) for at_us in (start_us, end_us))
    if first and first.segment_end_us >= start_us:
        start_us = _before_dependants(store, first.segment, first.at_us)
    if last and last.segment_end_us >= start_us:
        sql = "SELECT max(number) FROM frames WHERE segment = ? AND at_us <= ?"
        number = store._index.value(sql, last.segment, end_us)
        sql = "SELECT min(at_us) FROM frames WHERE segment = ? AND number > ?2 AND keyframe > ?2"
        following = store._index.value(
            "SELECT min(start_us) FROM segments WHERE deck = ? AND start_us > ?", deck.id, end_us
        )
        past_its_end = min(max(last.segment_end_us, end_us) + 1, following or FOREVER_US)
        end_us = store._index.value(sql, last.segment, number) or past_its_end
    return Removal(deck.session, deck.name, start_us, end_us) if start_us < end_us else None


def _before_dependants(store: Store, segment: int, start_us: int) -> int:
    """In an imported file, a frame may be built on one that is shown after it."""
    sql = """SELECT min(at_us) FROM frames WHERE segment = ?1
        AND number >= (SELECT min(number) FROM frames WHERE segment = ?1 AND at_us >= ?2)"""
    while (earliest_us := store._index.value(sql, segment, start_us)) < start_us:
        start_us = earliest_us
    return start_us
