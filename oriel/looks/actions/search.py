"""`watch` with a query: where something was shown or said, in any session."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice

from oriel.base import clock
from oriel.base.credentials import redacted
from oriel.base.errors import OrielError
from oriel.base.text import UNREAD_WRITING, quoted
from oriel.base.words import folded
from oriel.looks.context import Call, Deadline
from oriel.looks.draft import Draft
from oriel.looks.fit import most_that_fit
from oriel.looks.notes import search_notes
from oriel.looks.pending import CATCH_UP_SECONDS, index_pending, remedy, unread_in
from oriel.looks.quoting import format_events, quotes_of, unread_span, window_finder
from oriel.looks.select import select_session
from oriel.store.audit import FOREVER_US
from oriel.store.events import (
    RECALL_US,
    Event,
    Unread,
    find_events,
    has_unread_writing,
    is_in_sight,
    sessions_with_unread,
)
from oriel.store.sessions import Deck, Session, find_session

MOST_MATCHES = 300
MOST_TOLD = 40  # More would be better narrowed than paid for.
NAMED_UNREAD = 3
FIRST_SHARE = 1 / 3
TELLING_LETTERS = 3
CLOCK_SLACK_US = 24 * 3600 * clock.SECOND_US  # The wall clock may have been set since a session began.

Sessions = Callable[[int], Session | None]


def search(call: Call, query: str, named: int | None) -> Draft:
    only = select_session(call, named) if named else None
    hits, decks, complete = find_matches(call, query, only)
    troubles, deadline = list[str](), call.reading_deadline()
    for seconds in _turns(call.settings.read_seconds, has_matches=bool(hits), is_named=bool(only)):
        if (notes := _read_on(call, query, only, deadline.within(seconds))) is None:
            break
        troubles, (hits, decks, complete) = notes, find_matches(call, query, only)
        if hits:
            break
    notes = [*search_notes(call, only), *_unread_notes(call, only), *troubles]
    window_of = window_finder(call.store, decks)
    lines = [
        f"session {decks[hit.deck].session} at {format_events([hit], decks, window_of, named=True)[0]}" for hit in hits
    ]
    advice = "more match; add words" if only else "more match; add words or give session"

    none = "no line has all these words"
    if not (hits or folded(query).isascii()) and has_unread_writing(call.store, only.id if only else None):
        none += f", but some have {UNREAD_WRITING}"

    def draft_of(count: int) -> Draft:
        more = [advice] if count < len(hits) or not complete else []
        return Draft(
            f"search for {quoted(query)}",
            f"{f'session {only.id}' if only else 'all sessions'}, newest first",
            lines=lines[:count] if hits else [none],
            notes=[*more, *notes],
            guarded=bool(hits),
            session=only.id if only else None,
            summary="".join(lines[: min(1, count)]),
            quotes=quotes_of(hits[:count], decks),
        )

    return draft_of(most_that_fit(call, draft_of, len(lines)))


def _turns(seconds: float, *, has_matches: bool, is_named: bool) -> list[float]:
    """How long to read before each look at the matches. The first to be found are not kept waiting for the rest."""
    if not has_matches:
        return [FIRST_SHARE * seconds, seconds]
    return [seconds if is_named else min(seconds, CATCH_UP_SECONDS)]


def _read_on(call: Call, query: str, only: Session | None, deadline: Deadline) -> list[str] | None:
    """Newest first. Returns notes on what stood in the way, or None if all had been read."""
    notes = None
    for number, _ in unsearched(call, only):
        if not (session := only or call.session(number)) or (notes is not None and deadline.expired()):
            break
        notes = notes or []
        try:
            call.check_allowed(session)
            notes += index_pending(call, session, likely_us=_likely_times(call, query, session), deadline=deadline)
        except OrielError:  # A file that has gone or is closed to the caller is noted as unread.
            call.sleep(0)
            if only:
                raise
    return notes


def _likely_times(call: Call, query: str, session: Session) -> list[int]:
    """Where any of the words is known already: from speech, subtitles, window titles or the text around."""
    words = [word for word in query.split() if sum(map(str.isalnum, word)) >= TELLING_LETTERS]
    found = (find_events(call.store, word, [deck.id for deck in session.decks], 0, MOST_MATCHES) for word in words)
    return [event.at_us for events in found if len(events) < MOST_MATCHES for _, event in events]


def find_matches(
    call: Call, query: str, only: Session | None, most: int = MOST_TOLD
) -> tuple[list[Event], dict[int, Deck], bool]:
    """When each line last came to each deck; those decks; and whether that is all. It reads no footage.

    A line that is back within minutes has not come anew, whether or not the log has it again.
    """
    if redacted(query) != query:
        raise OrielError(
            f"query={quoted(query)} holds what looks like a credential, and those are never stored. "
            "Search for the words around it."
        )
    history, sessions = call.settings.history, _sessions(call)
    since_us = call.store.clock.wall_us() - clock.to_us(history) - CLOCK_SLACK_US if history else 0
    found = find_events(call.store, query, [deck.id for deck in only.decks] if only else None, since_us, MOST_MATCHES)
    hits: dict[tuple[int, str], Event] = {}
    decks: dict[int, Deck] = {}
    seen = 0
    for number, event in sorted(found, key=lambda pair: (pair[0], pair[1].at_us), reverse=True):
        session = sessions(number)
        decks |= {deck.id: deck for deck in session.decks} if session else {}
        if event.deck in decks and is_in_sight(event, decks[event.deck]):
            seen += 1
            later = hits.setdefault((event.deck, event.text), event)
            if event.kind == later.kind == "shown" and later.at_us - event.at_us <= RECALL_US:
                hits[event.deck, event.text] = event
            if len(hits) > most:
                break
    matches = sorted([*hits.values()][:most], key=lambda hit: (decks[hit.deck].session, hit.at_us), reverse=True)
    return matches, decks, len(hits) <= most and seen < MOST_MATCHES


def unsearched(call: Call, only: Session | None) -> Iterator[tuple[int, list[Unread]]]:
    """Each session that a search cannot see all of yet, newest first, with what is unread."""
    for session in [only] if only else _unread(call, _sessions(call)):
        if parts := unread_in(call, session):
            yield session.id, parts


def _sessions(call: Call) -> Sessions:
    writers = call.writers()
    return cache(lambda number: call.within_history(find_session(call.store, number, writers)))


def _unread_notes(call: Call, only: Session | None) -> list[str]:
    named = [*islice(unsearched(call, only), NAMED_UNREAD + 1)]
    if not named:
        return []
    spans = [f"session {number} {', '.join(map(unread_span, parts))}" for number, parts in named[:NAMED_UNREAD]]
    if len(named) > NAMED_UNREAD:
        spans.append("and older sessions")
    how = remedy(named[0][1][0], "asking again reads on" if only else "a query with session reads on")
    return [f"not all read yet, so not searched: {'; '.join(spans)}; {how}"]


def _unread(call: Call, sessions: Sessions) -> Iterator[Session]:
    before = FOREVER_US
    while numbers := sessions_with_unread(call.store, before, 16):
        yield from filter(None, map(sessions, numbers))
        before = numbers[-1]
