"""`watch`: running notes of what happened, was shown and was said."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from oriel.base.clock import stamp, to_us
from oriel.base.errors import OrielError
from oriel.looks.actions.search import search
from oriel.looks.arguments import WatchArguments
from oriel.looks.context import Call
from oriel.looks.draft import Draft
from oriel.looks.fit import most_that_fit
from oriel.looks.notes import session_notes
from oriel.looks.pending import index_pending, unread_notes
from oriel.looks.quoting import WindowOf, format_events, quotes_of, window_finder, with_motion_joined
from oriel.looks.ready import import_if_path
from oriel.looks.select import Instant, select_instant, select_session, shown_name, source_at
from oriel.looks.sight import out_of_sight
from oriel.looks.views import view_for
from oriel.store.audit import FOREVER_US, Mark, find_bookmark, find_look
from oriel.store.events import KINDS, RECALL_US, Event, events_after, events_from, highest_id, is_in_sight
from oriel.store.sessions import Session
from oriel.store.writers import live_session_id

MOST_EVENTS = 2000  # More than fit under any tokenizer's count.
STRETCHES = 64  # Six bits, which `_spread` reverses.
# How many of a kind a stretch of a long session gets, for each line of text that was merely shown in it.
SHARES = {
    "gap": 8,
    "said": 4,
    "subtitle": 4,
    "flash": 2,
    "glitch": 2,
    "window": 2,
    "visible": 0.5,
    "scene": 0.5,
    "shown": 1,
    "motion": 1,
}
SAMPLED = "this is an even sample; at=TIME tells all from that time on"


def watch(call: Call, arguments: WatchArguments) -> Draft:
    if sum(bool(way) for way in (arguments.query, arguments.since, arguments.at)) > 1:
        raise OrielError("watch takes one of query, since and at. Leave the others out.")
    named = import_if_path(call, arguments.session)
    if arguments.query:
        return search(call, arguments.query, named)
    session, marks, reached_us = _starting_point(call, arguments, named)
    floor_us = max((mark.at_us for mark in marks if mark.highest == FOREVER_US), default=0)
    troubles = index_pending(call, session, floor_us, reached_us)
    highest = highest_id(call.store)
    instant = Instant(session, session.end_us, is_now=True)
    header = Draft(
        ",".join(shown_name(deck.name) for deck in session.decks),
        notes=[
            *session_notes(call, instant),
            *unread_notes(call, session, floor_us),
            *troubles,
            *_view_notes(call, session),
        ],
        session=session.id,
        decks=[deck.name for deck in session.decks],
        at_us=session.end_us,
    )
    if not marks:
        return _overview(call, session, header, highest)
    origin = f"since {arguments.since}" if arguments.since else f"from {stamp(marks[0].at_us)}"
    return _onward(call, session, replace(header, when=f"session {session.id} {origin}"), marks, highest)


def _starting_point(call: Call, arguments: WatchArguments, named: int | None) -> tuple[Session, list[Mark], int | None]:
    """The session, what has been told of it, and how far in time that went."""
    if arguments.at:
        instant = select_instant(call, named, arguments.at)
        return instant.session, [Mark(instant.at_us, 0, FOREVER_US)], instant.at_us
    if not arguments.since:
        return select_session(call, named), [], None
    look = find_look(call.store, arguments.since)
    if call.settings.history and look.meta["session"] and not call.session(look.meta["session"]):
        raise out_of_sight(call, arguments.since)
    if look.meta["at"] is None:
        raise OrielError(f"Look {arguments.since} is at no time in a session. Give since the look_id of a watch.")
    session = select_session(call, named or look.meta["session"])
    if session.id != look.meta["session"]:
        raise OrielError(
            f"Look {arguments.since} is of session {look.meta['session']}, not {session.id}. Leave session out."
        )
    bookmark, at_us = find_bookmark(call.store, "watch", arguments.since), to_us(look.meta["at"])
    return session, bookmark[1] if bookmark else [Mark(at_us, 0, FOREVER_US)], at_us


def _view_notes(call: Call, session: Session) -> list[str]:
    notes = []
    for deck in session.decks:
        if source := source_at(call, deck, session.end_us):
            notes += view_for(call, source).watch_notes(deck)
    return notes


def _onward(call: Call, session: Session, header: Draft, marks: list[Mark], highest: int) -> Draft:
    """All that has not been told, in time order: what comes next, and what was read or heard only since."""
    found = (events_after(call.store, deck, marks, highest, MOST_EVENTS + 1) for deck in session.decks)
    events = sorted(chain.from_iterable(found), key=_in_time)[: MOST_EVENTS + 1]
    notes, window_of = list(header.notes), _window_finder(call, session)
    newer = live_session_id(call.writers()) or session.id
    if session.kind == "recorded" and newer != session.id:
        notes.append(f"session {newer} is being recorded; leave since out to watch it")

    def draft_of(count: int) -> Draft:
        more = count < len(events)
        reached = Mark(*_in_time(events[count - 1]), highest) if more else Mark(FOREVER_US, 0, highest)
        until_us = reached.at_us if more else session.end_us
        return replace(
            _with_events(header, session, _without_repeats(events[:count], RECALL_US), window_of),
            when=f"{header.when} to {stamp(until_us)}",
            notes=[*notes, f"more follows; go on with since={call.look_id}"] if more else notes,
            at_us=until_us,
            bookmark=[*(mark for mark in marks if mark[:2] > reached[:2] or mark.highest > highest), reached],
        )

    if not events:
        return replace(draft_of(0), lines=["nothing new"], guarded=False)
    return draft_of(most_that_fit(call, draft_of, min(MOST_EVENTS, len(events)), fewest=1))


def _overview(call: Call, session: Session, header: Draft, highest: int) -> Draft:
    start_us = min((deck.start_us for deck in session.decks if deck.start_us is not None), default=0)
    stretch_us = (session.end_us - start_us) // STRETCHES + 1
    sampled, complete = _sample(call, session, start_us, stretch_us, highest)
    events, told, costs = with_motion_joined(_without_repeats(sampled)), Counter[tuple[int, int, str]](), {}
    for event in sorted(events, key=lambda event: (event.doubtful, len(event.text.encode()) < 4)):
        stretch = (event.at_us - start_us) // stretch_us
        told[stretch, event.deck, event.kind] += 1
        costs[event] = (told[stretch, event.deck, event.kind] / SHARES[event.kind], _spread(stretch))
    ranked, window_of = sorted(events, key=costs.__getitem__)[:MOST_EVENTS], _window_finder(call, session)
    for event in sorted(ranked, key=_in_time):  # In order, so that each file is read once.
        window_of(event)

    def draft_of(count: int) -> Draft:
        cut = count < len(events) or not complete
        return replace(
            _with_events(header, session, sorted(ranked[:count], key=_in_time), window_of),
            when=f"session {session.id} from {stamp(start_us)} to {stamp(session.end_us)}",
            notes=[*header.notes, SAMPLED] if cut else header.notes,
            bookmark=[Mark(FOREVER_US, 0, highest)],
        )

    return draft_of(most_that_fit(call, draft_of, len(ranked)))


def _sample(call: Call, session: Session, start_us: int, stretch_us: int, highest: int) -> tuple[list[Event], bool]:
    """Every event, or of a kind that has too many the first few in each stretch; and whether it is every event."""
    events, complete = list[Event](), True
    for deck in session.decks:
        for kind in KINDS:
            found = events_from(call.store, deck.id, kind, deck.horizon_us, MOST_EVENTS, highest)
            if len(found) == MOST_EVENTS:
                starts = (max(deck.horizon_us, start_us + number * stretch_us) for number in range(STRETCHES))
                few = (events_from(call.store, deck.id, kind, at_us, 16, highest) for at_us in starts)
                found, complete = list(set(chain.from_iterable(few))), False
            events += (event for event in found if is_in_sight(event, deck))
    return sorted(events, key=_in_time), complete


def _without_repeats(events: Sequence[Event], within_us: int = FOREVER_US) -> list[Event]:
    """A line that comes back is logged again after a while, or at once if the later footage was read first."""
    told_us, fresh = dict[tuple[int, str], int](), []
    for event in events:
        before_us = told_us.get((event.deck, event.text))
        if event.kind not in ("shown", "visible") or before_us is None or event.at_us - before_us > within_us:
            fresh.append(event)
            told_us[event.deck, event.text] = event.at_us
    return fresh


def _window_finder(call: Call, session: Session) -> WindowOf:
    return window_finder(call.store, {deck.id: deck for deck in session.decks})


def _with_events(header: Draft, session: Session, events: Sequence[Event], window_of: WindowOf) -> Draft:
    decks = {deck.id: deck for deck in session.decks}
    # A scene comes before its text, whichever was logged first.
    ordered = sorted(events, key=lambda event: (event.at_us, event.deck, KINDS.index(event.kind), window_of(event)))
    lines = format_events(ordered, decks, window_of, named=len(decks) > 1)
    return replace(header, lines=lines, quotes=quotes_of(events, decks), summary="".join(lines[-1:]))


def _in_time(event: Event) -> tuple[int, int]:
    return event.at_us, event.id


def _spread(stretch: int) -> int:
    """An order of the stretches, any start of which covers the session evenly."""
    return int(f"{max(0, stretch):06b}"[::-1], 2)
