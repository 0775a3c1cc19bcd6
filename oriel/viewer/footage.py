"""Sessions and their frames, as the page shows them. None of it is logged as a look."""

import json
from typing import Any

from starlette.responses import Response

from oriel.base.clock import to_seconds, to_us
from oriel.base.errors import NotFound, OrielError
from oriel.base.geometry import Box, Size
from oriel.base.text import quoted
from oriel.looks.arguments import parse_when
from oriel.looks.context import Call
from oriel.looks.notes import lacking_since
from oriel.looks.select import select_frame, select_instant
from oriel.server.audit import UNCACHED
from oriel.store.audit import is_removed
from oriel.store.sessions import Deck, Session, kept_sessions, newest_sessions
from oriel.store.timeline import Frame
from oriel.viewer.query import Query

PAGE = 24
TILE, TILE_MARGIN = Size(160, 90), 12  # A tile has this shape, and shows at least so many pixels.


def sessions(call: Call, query: Query) -> dict[str, Any]:
    found = newest_sessions(call.store, call.writers(), PAGE + 1, query.before)
    return {"items": [_entry(call, session) for session in found[:PAGE]], "more": len(found) > PAGE}


def session(call: Call, query: Query) -> dict[str, Any]:
    return _entry(call, named_session(call, query))


def _entry(call: Call, session: Session) -> dict[str, Any]:
    spans = [
        {
            "deck": deck.name,
            "start": to_seconds(deck.start_us),
            "end": to_seconds(deck.end_us),
            "sound": not deck.has_pictures,
        }
        for deck in session.decks
        if deck.start_us is not None
    ]
    return {
        **session.entry(),
        "kind": session.kind,
        "kept": session.id in kept_sessions(call.store),
        "note": session.note,
        "spans": spans,
        "cover": _cover(call, session),
    }


def _cover(call: Call, session: Session) -> dict[str, Any] | None:
    """A frame to stand for the session: near its middle, if that is left. A live one's moves ever less often."""
    for deck in session.decks:
        if deck.has_pictures and deck.start_us is not None:
            half_us = (deck.end_us - deck.start_us) // 2
            middle_us = deck.start_us + (2 ** half_us.bit_length() // 2 if session.live else half_us)
            for at in map(to_seconds, (middle_us, deck.start_us, max(0, deck.end_us - 1000))):
                if not is_removed(call.store, session.id, deck.name, to_us(at), to_us(at)):
                    return {"deck": deck.name, "at": at}
    return None


def time(call: Call, query: Query) -> float:
    """The session time that the user wrote, in any form that `at` takes."""
    found, when = named_session(call, query), parse_when(query.text)
    try:
        return to_seconds(select_instant(call, found.id, when).at_us)
    except OrielError:
        raise OrielError(f"Session {found.id} has no time {quoted(query.text)}.") from None


def frame(call: Call, query: Query) -> Response:
    """The frame on show at a time, or the part of it in a box."""
    at_us = to_us(query.at)
    found = _frame_at(call, named_deck(named_session(call, query), query), at_us)
    picture = call.footage.picture(found)
    about = {"at": to_seconds(found.at_us), "size": picture.size, "gap": lacking_since(call, found, at_us) is not None}
    if query.box:
        picture = picture.crop(_tile_around(Box(*query.box).padded(TILE_MARGIN), picture.size))
    jpeg = picture.rendered(picture.size.fitted(Size(query.side, query.side))).jpeg(90)
    return Response(jpeg, media_type="image/jpeg", headers={**UNCACHED, "Oriel-Frame": json.dumps(about)})


def _tile_around(box: Box, frame: Size) -> Box:
    shaped = TILE.scaled(max(1, box.size.width / TILE.width, box.size.height / TILE.height))
    size = Size(min(shaped.width, frame.width), min(shaped.height, frame.height))
    x = min(max(0, box.centre.x - size.width // 2), frame.width - size.width)
    y = min(max(0, box.centre.y - size.height // 2), frame.height - size.height)
    return Box.at(x, y, size)


def _frame_at(call: Call, deck: Deck, at_us: int) -> Frame:
    try:
        return select_frame(call, deck, at_us)
    except OrielError:
        forgotten = is_removed(call.store, deck.session, deck.name, at_us, at_us)
        raise NotFound("This part has been forgotten." if forgotten else "There is no footage at this time.") from None


def named_session(call: Call, query: Query) -> Session:
    if not query.session:
        raise OrielError("No session is named. Mend the address.")
    if found := call.session(query.session):
        return found
    if query.session > call.store.counter("session"):
        raise NotFound(f"There is no session {query.session}.")
    raise NotFound(f"Session {query.session} is gone: it has been forgotten, or has rolled over.")


def named_deck(session: Session, query: Query) -> Deck:
    for deck in session.decks:
        if deck.name == query.deck:
            return deck
    raise NotFound(f"Session {session.id} has no deck {quoted(query.deck)}.")
