"""What a timeline shows of a stretch of a deck, thinned to what it has room for."""

from typing import Any

from oriel.base.clock import to_seconds
from oriel.change.moment import Moment
from oriel.looks.context import Call
from oriel.looks.notes import lacking_since
from oriel.looks.quoting import is_slight
from oriel.store import timeline
from oriel.store.audit import FOREVER_US, removals_of
from oriel.store.events import Event, EventKind, events_from
from oriel.store.lines import Line
from oriel.store.listings import looks_during
from oriel.store.moments import count_moments, moments_shown
from oriel.store.sessions import Deck, Session
from oriel.viewer.footage import named_deck, named_session
from oriel.viewer.query import Query

MOST = 400
SLOTS = 64  # With more than that, the stretch is cut into one or two times this many, and each shows one of a kind.
LINES_SEEN, LINES_SHOWN = 16, 3  # Of a moment's text.
EARLY_US = 150_000  # A line may be seen to come a sample before its moment begins.


def marks(call: Call, query: Query) -> dict[str, Any]:
    session = named_session(call, query)
    deck, (start_us, end_us) = named_deck(session, query), query.span_us
    end_us = min(end_us, session.end_us + 1000)
    # A power of two, so that the same marks stay while a session grows.
    slot_us = 2 ** max(0, ((end_us - start_us) // SLOTS).bit_length() - 1)
    thinned = count_moments(call.store, deck.id, start_us, end_us) > MOST
    moments = moments_shown(call.store, deck.id, start_us, end_us, slot_us if thinned else None)
    found = [_moment(call, deck, moment) for moment in moments]
    # What is said belongs to the whole session, since a microphone is a deck of its own.
    logs: list[tuple[Deck, EventKind]] = [(deck, "window"), (deck, "subtitle")]
    logs += [(other, "said") for other in session.decks]
    for source, kind in logs:
        events, complete = _events(call, source, kind, range(start_us, end_us + 1, slot_us))
        found += [{"kind": kind, "at": to_seconds(event.at_us), "text": [event.text]} for event in events]
        thinned |= not complete
    looks = looks_during(call.store, session.id, to_seconds(start_us), to_seconds(end_us), max(1, slot_us // 2))
    found += [{"kind": "look", "at": at, "look": look_id} for look_id, at in looks]
    return {
        "marks": sorted(found, key=lambda mark: mark["at"]),
        "thinned": thinned,
        "gaps": gaps(call, session, deck, start_us, end_us),
    }


def _moment(call: Call, deck: Deck, moment: Moment) -> dict[str, Any]:
    kinds: tuple[EventKind, ...] = ("flash", "shown")
    lines = [
        Line(box=event.box or moment.box, text=event.text, doubtful=event.doubtful)
        for kind in kinds
        for event in events_from(call.store, deck.id, kind, moment.began_us - EARLY_US, LINES_SEEN, FOREVER_US)
        if event.at_us <= moment.shown_us
    ]
    told = (line.text for line in lines if line.box.overlap(moment.box).area and not is_slight(line))
    text = [*dict.fromkeys(told)][:LINES_SHOWN]
    return {"kind": moment.kind, "at": to_seconds(moment.shown_us), "box": list(moment.box), "text": text}


def _events(call: Call, deck: Deck, kind: EventKind, slots: range) -> tuple[list[Event], bool]:
    """All of them, or else the first of each slot; and whether that is all."""

    def first(start_us: int, end_us: int, most: int) -> list[Event]:
        found = events_from(call.store, deck.id, kind, max(start_us, deck.horizon_us), most, FOREVER_US)
        return [event for event in found if event.at_us < end_us]

    if len(every := first(slots.start, slots.stop, MOST + 1)) <= MOST:
        return every, True
    return [event for at_us in slots for event in first(at_us, min(at_us + slots.step, slots.stop), 1)], False


def gaps(call: Call, session: Session, deck: Deck, start_us: int, end_us: int) -> list[dict[str, Any]]:
    """The times without footage that touch a stretch: before, between and after its segments, and forgotten."""
    lacking = [(0, session.end_us if deck.start_us is None else deck.start_us)]
    lacking += timeline.gaps(call.store, deck, start_us, end_us)
    if newest := timeline.newest_frame(call.store, deck):
        ended_us = lacking_since(call, newest, session.end_us)
    else:  # A microphone's words come a while after they are said.
        ended_us = None if deck.writer or deck.start_us is None else deck.end_us
    if ended_us is not None:
        lacking.append((ended_us, session.end_us))
    removals = (part for part in removals_of(call.store, session.id) if part.deck == deck.name)
    forgotten = [(part.start_us, min(part.end_us, session.end_us)) for part in removals]
    # What was cut out of a recording leaves a gap too, which begins a millisecond sooner.
    lacking = [
        gap for gap in lacking if not any(gap[0] + 1000 >= left and gap[1] <= right for left, right in forgotten)
    ]
    return [
        {"start": to_seconds(left), "end": to_seconds(right), "forgotten": (left, right) in forgotten}
        for left, right in (*lacking, *forgotten)
        if max(left, start_us) < min(right, end_us)
    ]
