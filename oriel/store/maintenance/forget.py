"""`forget`: working out exactly what will go, and then removing it for good. A kept thing goes only if it is named."""

import time
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from oriel.base.errors import OrielError
from oriel.store import locks, timeline
from oriel.store.audit import FOREVER_US, Removal, kept_looks
from oriel.store.maintenance import related
from oriel.store.maintenance.check import damaged_copies
from oriel.store.maintenance.erasure import add_look_removals, finish_removals, recover
from oriel.store.maintenance.leftovers import check_can_cut, remove_leftovers
from oriel.store.maintenance.related import Stretch
from oriel.store.sessions import Deck, Session, find_session, kept_sessions, session_exists
from oriel.store.store import Store
from oriel.store.writers import live_writers

CUT_SECONDS = 15


@dataclass(frozen=True)
class Scope:
    """What the user asked to have forgotten."""

    stretches: Sequence[Stretch] = ()
    asked: tuple[int, int] | None = None
    """Every look that was asked for between these wall clock times."""
    looks: Collection[int] = ()
    named_session: int | None = None
    named_looks: Collection[int] = ()


@dataclass(frozen=True)
class Plan:
    """What a `forget` will remove, and what it leaves that the user might expect to go."""

    scope: Scope
    removals: list[Removal]
    looks: set[int]
    searches: set[int]
    """Other looks, which go for their query alone."""
    damaged_logs: list[Path]
    same_picture: set[int]
    kept_looks: set[int]
    kept_sessions: set[int]


def plan_forgetting(store: Store, scope: Scope) -> Plan:
    kept = {*kept_sessions(store)} - {scope.named_session}
    removals, spared = list[Removal](), set[int]()
    looks, searches = {*scope.looks}, set[int]()
    # Only an answer can tell what words there were in footage that has gone, or that the user gave with it.
    telling = related.looks_asked(store, *scope.asked) if scope.asked else set()
    looks |= telling
    queries = {look: query for look, query in related.queries_of(store).items() if look not in looks}
    for stretch in scope.stretches:
        parts = _removals(store, stretch)
        shown = related.looks_of(store, stretch).union(*(related.looks_showing(store, part) for part in parts))
        looks |= shown
        telling |= related.looks_with_words(store, shown) if related.has_footage_from(store, stretch) else shown
        if queries and (parts or shown):
            searches |= related.fruitless_searches(store, stretch)
        if stretch.session not in kept:
            removals += parts
        elif parts:
            spared.add(stretch.session)
    searches |= related.searches_holding(store, queries, removals, telling)
    safe = kept_looks(store) - {*scope.named_looks}
    going = (looks | searches) - safe
    sharing = related.looks_with_same_picture(store, going)
    in_the_way = (looks | searches | sharing) & safe
    return Plan(
        scope, removals, looks - safe, going - looks, damaged_copies(store.home), sharing - safe, in_the_way, spared
    )


def forget(store: Store, plan: Plan) -> set[int]:
    """Returns the looks that went besides: those of the same footage that were given since the plan was made.

    Raises:
        OrielError: if any of it is still on the disk.
    """
    planned = plan.looks | plan.searches
    with locks.hold(store.maintenance_lock()):
        check_can_cut(store, plan.removals)
        with store._audit.transaction(durable=True):
            safe = kept_looks(store) - {*plan.scope.named_looks}
            kept = {*kept_sessions(store)} - {plan.scope.named_session}
            if safe & planned or any(removal.session in kept for removal in plan.removals):
                raise OrielError("Some of that has just been kept, so nothing was removed. Run this again.")
            for removal in plan.removals:
                store._audit.insert("removals", asked_us=store.clock.wall_us(), **asdict(removal))
            add_look_removals(store, planned)
            store.copy_decisions()
        later = finish_removals(store) - planned
        remove_leftovers(store, plan.damaged_logs)
        return later


def _removals(store: Store, stretch: Stretch) -> list[Removal]:
    """Every frame that was showing at any time in the stretch, and those that cannot be decoded without them."""
    number, start_us, end_us = stretch
    if not (session := find_session(store, number, live_writers(store))):
        unindexed = stretch.is_whole and store.session_folder(number).exists() and not session_exists(store, number)
        return [Removal(number, "", 0, FOREVER_US)] if unindexed else []
    if session.live:
        end_us = min(end_us, session.end_us)
        _close_segments(store, session, end_us)
    removals = [removal for deck in session.decks if (removal := _widened(store, deck, start_us, end_us))]
    sql = """SELECT 1 FROM decks JOIN segments ON deck = decks.id
        WHERE session = ? AND start_us <= ? AND end_us >= ?"""
    return removals if session.live or stretch.is_whole or store._index.value(sql, number, end_us, start_us) else []


def _close_segments(store: Store, session: Session, end_us: int) -> None:
    """Have the recorders move on to new segments, which they do without a gap."""
    for deck in session.decks:
        if deck.writer and locks.is_stopped(deck.writer.pid):
            raise OrielError(
                f"The recorder, process {deck.writer.pid}, is suspended, so nothing was removed. "
                "Let it continue or end it, then try again."
            )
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
        return Removal(deck.session, deck.name, 0, FOREVER_US)
    first, last = (timeline.frame_at(store, deck, at_us) for at_us in (start_us, end_us))
    if first and first.segment_end_us >= start_us:
        start_us = _before_dependants(store, first.segment, first.at_us)
    if last and last.segment_end_us >= start_us:
        from oriel.store.maintenance.tails import next_start_us  # It loads FFmpeg, which most commands need not.

        following = store._index.value(
            "SELECT min(start_us) FROM segments WHERE deck = ? AND start_us > ?", deck.id, end_us
        )
        if deck.writer and last.segment_end_us > end_us:  # Its next segment begins then, and may have no row yet.
            following = last.segment_end_us
        past_its_end = min(max(last.segment_end_us, end_us) + 1, following or FOREVER_US)
        end_us = next_start_us(store, last, end_us) or past_its_end
    return Removal(deck.session, deck.name, start_us, end_us) if start_us < end_us else None


def _before_dependants(store: Store, segment: int, start_us: int) -> int:
    """In an imported file, a frame may be built on one that is shown after it."""
    sql = """SELECT min(at_us) FROM frames WHERE segment = ?1
        AND number >= (SELECT min(number) FROM frames WHERE segment = ?1 AND at_us >= ?2)"""
    while (earliest_us := store._index.value(sql, segment, start_us)) < start_us:
        start_us = earliest_us
    return start_us
