"""What was shown and said: reading it and searching it, by the code that `watch` uses."""

from dataclasses import replace
from functools import cache
from itertools import islice
from typing import Any

from oriel.base.clock import SECOND_US, iso, to_seconds, to_us
from oriel.base.extras import install_command
from oriel.base.sound import can_transcribe
from oriel.looks.actions.search import find_matches, unsearched
from oriel.looks.context import Call
from oriel.looks.pending import index_pending
from oriel.looks.quoting import window_finder
from oriel.recognize import ocr
from oriel.store.audit import FOREVER_US
from oriel.store.events import Unread, events_from
from oriel.store.omissions import sessions_with_omissions
from oriel.store.sessions import Deck
from oriel.viewer.footage import named_deck, named_session
from oriel.viewer.query import Query

MOST_MATCHES = 100
MOST_UNREAD = 50
READ_SECONDS = 5  # At a time, so that the page can stop soon.
RECENT_US, RECENT_LINES = 60 * SECOND_US, 5
_install_command = cache(install_command)


def search(call: Call, query: Query) -> dict[str, Any]:
    only = named_session(call, query) if query.session else None
    events, decks, complete = find_matches(call, query.text, only, MOST_MATCHES)
    sessions = {number: call.session(number) for number in {deck.session for deck in decks.values()}}
    window_of = window_finder(call.store, decks)
    matches = [
        {
            "session": session.id,
            "name": session.name,
            "when": iso(session.started_us + event.at_us) if session.kind == "recorded" else None,
            "deck": deck.name,
            "sound": not deck.has_pictures,
            "at": to_seconds(event.at_us),
            "kind": event.kind,
            "text": event.text,
            "box": event.box,
            "window": window_of(event),
        }
        for event in events
        if (session := sessions[(deck := decks[event.deck]).session])
    ]
    partial = [number for number in sessions_with_omissions(call.store) if query.session in (None, number)]
    return {"matches": matches, "more": not complete, "partial": partial}


def unread(call: Call, query: Query) -> dict[str, Any]:
    """The sessions that have text or speech left to read, and the extras without which some cannot be."""
    only = named_session(call, query) if query.session else None
    found = dict(islice(unsearched(call, only), MOST_UNREAD))
    lacking = {_extra_lacking(part) for parts in found.values() for part in parts}
    return {
        "sessions": [number for number, parts in found.items() if not all(map(_extra_lacking, parts))],
        "extras": [{"name": name, "command": _install_command(name)} for name in sorted(lacking - {""})],
    }


def _extra_lacking(part: Unread) -> str:
    if part.sound:
        return "" if can_transcribe() else "speech"
    return "" if ocr.is_installed() else "text"


def read(call: Call, query: Query) -> dict[str, Any]:
    """Reads on for a few seconds. It is `stuck` if to ask again would get no further."""
    seconds = min(call.settings.read_seconds, READ_SECONDS)
    brief = replace(call, settings=call.settings.model_copy(update={"read_seconds": seconds}))
    troubles = index_pending(brief, named_session(call, query), reached_us=to_us(query.at) or None) if seconds else []
    return {"stuck": bool(troubles) or not seconds}


def said(call: Call, query: Query) -> list[dict[str, Any]]:
    return said_before(call, named_deck(named_session(call, query), query), to_us(query.at))


def said_before(call: Call, deck: Deck, at_us: int) -> list[dict[str, Any]]:
    """The last few lines that had begun by then, if they are recent."""
    recent = events_from(call.store, deck.id, "said", max(deck.horizon_us, at_us - RECENT_US), 100, FOREVER_US)
    return [{"at": to_seconds(line.at_us), "text": line.text} for line in recent if line.at_us <= at_us][-RECENT_LINES:]
