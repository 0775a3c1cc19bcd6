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
from oriel.store.sessions import Deck, Session, find_session, newest_sessions
from oriel.store.writers import Writer
from oriel.viewer.query import Query

PAGE = 24
MOST_MOMENTS = 800
SLOTS = 200  # With more moments than that, each of this many parts of a timeline shows its weightiest of each kind.


def status(call: Call, query: Query) -> dict[str, Any]:
    writers = call.writers()
    live = find_session(call.store, next((writer.session for writer in writers if writer.session), 0), writers)
    return {
        "paused": flags.is_on(call.store.home, "paused"),
        "session": live.entry() if live else None,
        "decks": [_live_deck(call, writer, live) for writer in writers],
        "last_look": call.store.audit.value("SELECT max(id) FROM looks"),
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
    within = "FROM moments WHERE deck = ? AND began_us BETWEEN ? AND ?"
    total = call.store.index.value(f"SELECT count(*) {within}", deck.id, start_us, end_us)
    moments = call.store.index.rows(
        f"""SELECT kind, shown_us, x0, y0, x1, y1, max(weight) {within}
        GROUP BY iif(?, began_us / ?, id), kind ORDER BY shown_us, id""",
        *(deck.id, start_us, end_us, total > MOST_MOMENTS, slot_us),
    )
    looks = call.store.audit.rows(
        """SELECT max(id) AS id, json_extract(meta, '$.at') AS at FROM looks
        WHERE session = ? AND at BETWEEN ? AND ? GROUP BY CAST(at * 1e6 / ? AS INTEGER)""",
        *(found.id, query.start, query.end, slot_us),
    )
    return {
        "moments": [{"kind": kind, "at": to_seconds(at_us), "box": box} for kind, at_us, *box, _ in moments],
        "total": total,
        "gaps": [[to_seconds(edge) for edge in gap] for gap in _gaps(call, found, deck, start_us, end_us)],
        "looks": [dict(row) for row in looks],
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
