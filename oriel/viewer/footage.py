"""What the page shows of the recording and the sessions. None of it is logged as a look."""

from typing import Any

from oriel.base.clock import to_seconds, to_us
from oriel.base.errors import NotFound
from oriel.base.geometry import Size
from oriel.base.text import quoted
from oriel.looks.context import Call
from oriel.looks.notes import lacking_since
from oriel.looks.select import select_frame, select_session
from oriel.store import flags, timeline
from oriel.store.audit import last_look_id, looks_during
from oriel.store.moments import count_moments, moments_begun
from oriel.store.sessions import Deck, Session, find_live_session, newest_sessions
from oriel.store.writers import Writer, automatic_pause
from oriel.viewer.query import Query

PAGE = 24
MOST_MOMENTS = 800
SLOTS = 200  # With more moments than that, each of this many parts of a timeline shows its weightiest of each kind.


def status(call: Call, query: Query) -> dict[str, Any]:
    writers = call.writers()
    live = find_live_session(call.store, writers)
    return {
        "paused": flags.is_on(call.store.home, "paused"),
        "pause_reason": automatic_pause(writers),
        "session": live.entry() if live else None,
        "decks": [_live_deck(call, writer, live) for writer in writers],
        "last_look": last_look_id(call.store),
    }


def _live_deck(call: Call, writer: Writer, live: Session | None) -> dict[str, Any]:
    deck = next((deck for deck in live.decks if deck.writer == writer), None) if live else None
    newest = timeline.newest_frame(call.store, deck) if deck else None
    return {
        **{name: getattr(writer, name) for name in ("name", "source", "fps", "frames", "dropped", "trouble")},
        "at": to_seconds(newest.at_us) if newest else None,
        "stale": bool(newest and live and lacking_since(call, newest, live.end_us) is not None),
    }


def sessions(call: Call, query: Query) -> dict[str, Any]:
    found = newest_sessions(call.store, call.writers(), PAGE + 1, query.before)
    return {"items": [_entry(session) for session in found[:PAGE]], "more": len(found) > PAGE}


def session(call: Call, query: Query) -> dict[str, Any]:
    return _entry(select_session(call, query.session))


def _entry(session: Session) -> dict[str, Any]:
    spans = [
        {"deck": deck.name, "start": to_seconds(deck.start_us), "end": to_seconds(deck.end_us)}
        for deck in session.decks
        if deck.start_us is not None
    ]
    return {**session.entry(), "kind": session.kind, "note": session.note, "spans": spans}


def marks(call: Call, query: Query) -> dict[str, Any]:
    """The moments, gaps and looks of a stretch of a deck, thinned to what a timeline has room for."""
    found, deck = _deck(call, query)
    start_us, end_us = to_us(query.start), to_us(query.end)
    slot_us = max(1, (end_us - start_us) // SLOTS)
    total = count_moments(call.store, deck.id, start_us, end_us)
    moments = moments_begun(call.store, deck.id, start_us, end_us, slot_us if total > MOST_MOMENTS else None)
    looks = looks_during(call.store, found.id, query.start, query.end, slot_us)
    return {
        "moments": [{"kind": one.kind, "at": to_seconds(one.shown_us), "box": list(one.box)} for one in moments],
        "total": total,
        "gaps": [[to_seconds(edge) for edge in gap] for gap in _gaps(call, found, deck, start_us, end_us)],
        "looks": [{"id": look_id, "at": at} for look_id, at in looks],
    }


def _gaps(call: Call, session: Session, deck: Deck, start_us: int, end_us: int) -> list[tuple[int, int]]:
    """With the time before the deck's footage and after it."""
    newest = timeline.newest_frame(call.store, deck)
    if not newest or deck.start_us is None:
        return [(0, session.end_us)]
    ended_us = lacking_since(call, newest, session.end_us)
    outside = [(0, deck.start_us), (session.end_us if ended_us is None else ended_us, session.end_us)]
    touching = [(left, right) for left, right in outside if max(left, start_us) < min(right, end_us)]
    return sorted([*touching, *timeline.gaps(call.store, deck, start_us, end_us)])


def frame(call: Call, query: Query) -> tuple[bytes, dict[str, Any]]:
    """The JPEG of the frame on show at a time, and what is known of it."""
    at_us = to_us(query.at)
    found = select_frame(call, _deck(call, query)[1], at_us)
    picture = call.footage.picture(found)
    about = {"at": to_seconds(found.at_us), "size": picture.size, "gap": lacking_since(call, found, at_us) is not None}
    return picture.rendered(picture.size.fitted(Size(query.side, query.side))).jpeg(90), about


def _deck(call: Call, query: Query) -> tuple[Session, Deck]:
    found = select_session(call, query.session)
    for deck in found.decks:
        if deck.name == query.deck:
            return found, deck
    raise NotFound(f"Session {found.id} has no deck {quoted(query.deck)}. Choose another.")
