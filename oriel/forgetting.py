"""From what the user names, in `oriel forget` or in the viewer, to the scope of what is to be forgotten."""

from collections.abc import Sequence

from oriel.base import clock
from oriel.base.errors import OrielError
from oriel.looks.arguments import When
from oriel.looks.context import user_context
from oriel.looks.select import select_instant, select_session
from oriel.store.audit import FOREVER_US, find_look
from oriel.store.maintenance.check import damaged_copies
from oriel.store.maintenance.forget import Scope
from oriel.store.maintenance.related import Stretch, looks_numbered
from oriel.store.sessions import known_sessions, recorded_since, session_at, session_exists, session_start_us
from oriel.store.store import Store
from oriel.store.writers import live_writers


def scope_of_looks(store: Store, ranges: Sequence[tuple[int, int]]) -> Scope:
    """Each range is a first and a last id. A look that stands alone counts as named."""
    named = [first for first, last in ranges if first == last]
    if not damaged_copies(store.home):  # Or it may be in those alone.
        for look_id in named:
            find_look(store, look_id)
    return Scope(looks={look for ends in ranges for look in looks_numbered(store, *ends)}, named_looks=named)


def scope_of_all(store: Store) -> Scope:
    return Scope([Stretch(session) for session in known_sessions(store)], (-FOREVER_US, FOREVER_US))


def scope_of_last(store: Store, span_us: int) -> Scope:
    recent = recorded_since(store, live_writers(store), span_us)
    stretches = [Stretch(session.id, start_us) for session, start_us in recent]
    return Scope(stretches, (store.clock.wall_us() - span_us, FOREVER_US))


def scope_of_range(store: Store, named: int | None, start: When | None, end: When | None) -> Scope:
    asked = None
    if start and end and start.base == end.base == "wall":
        _check_order(start.time_us, end.time_us, clock.iso(start.time_us), clock.iso(end.time_us))
        asked = None if named else (start.time_us, end.time_us)
    stretches = []
    for session in _recorded(store) if asked else [_session(store, named, start or end)]:
        start_us = _session_time(store, session, start) if start else 0
        end_us = _session_time(store, session, end) if end else FOREVER_US
        if not asked:
            _check_order(start_us, end_us, clock.stamp(start_us), clock.stamp(end_us))
        if end_us >= 0:
            stretches.append(Stretch(session, max(0, start_us), end_us))
    return Scope(stretches, asked, named_session=named)


def _check_order(start_us: int, end_us: int, start: str, end: str) -> None:
    if end_us < start_us:
        raise OrielError(f"--to ({end}) is before --from ({start}). Swap them.")


def _recorded(store: Store) -> dict[int, int]:
    """When each recorded session began, with those that have rolled over."""
    return {session: began_us for session in known_sessions(store) if (began_us := session_start_us(store, session))}


def _session(store: Store, named: int | None, when: When | None) -> int:
    if named and named <= store.counter("session"):
        return named
    if named or not when or when.base != "wall":
        return select_session(user_context(store), named).id
    begun = [(began_us, session) for session, began_us in _recorded(store).items() if began_us <= when.time_us + 2000]
    if not begun:
        raise OrielError(f"Nothing was recorded by {clock.iso(when.time_us)}. Give both --from and --to, or --last.")
    return max(begun)[1]


def _session_time(store: Store, session: int, when: When) -> int:
    if when.base == "wall":
        if found := session_at(store, when.time_us, session):
            return max(0, found[1])
        if began_us := session_start_us(store, session):
            return when.time_us - began_us
    elif session_exists(store, session):
        return select_instant(user_context(store), session, when).at_us
    elif when.base == "start":
        return when.time_us
    raise OrielError(f"That time cannot be placed in session {session}. Give one from its start, such as 1:05.")
