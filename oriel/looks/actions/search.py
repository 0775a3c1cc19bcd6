"""`watch` with a query: where something was shown or said, in any session."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice

from oriel.base import clock
from oriel.base.credentials import redacted
from oriel.base.errors import OrielError
from oriel.base.text import quoted
from oriel.looks.context import Call
from oriel.looks.draft import Draft
from oriel.looks.fit import most_that_fit
from oriel.looks.notes import search_notes
from oriel.looks.pending import index_pending, remedy, unread_in
from oriel.looks.quoting import format_events, quotes_of, unread_span, window_finder
from oriel.looks.select import select_session
from oriel.store.audit import FOREVER_US
from oriel.store.events import Event, Unread, find_events, is_in_sight, sessions_with_unread
from oriel.store.sessions import Deck, Session, find_session

MOST_MATCHES = 300
MOST_TOLD = 40  # More would be better narrowed than paid for.
NAMED_UNREAD = 3
CLOCK_SLACK_US = 24 * 3600 * clock.SECOND_US  # The wall clock may have been set since a session began.

Sessions = Callable[[int], Session | None]


def search(call: Call, query: str, named: int | None) -> Draft:
    """Naming a session also reads what is unread of it. A search of all is only a look-up."""
    only = select_session(call, named) if named else None
    troubles = []
    if only:
        find_matches(call, query, only, most=1)  # A query that will be refused is refused before the work.
        troubles = index_pending(call, only)
    hits, decks, complete = find_matches(call, query, only)
    notes = [*search_notes(call, only), *_unread_notes(call, only), *troubles]
    window_of = window_finder(call.store, decks)
    lines = [
        f"session {decks[hit.deck].session} at {format_events([hit], decks, window_of, named=True)[0]}" for hit in hits
    ]
    advice = "more match; add words" if only else "more match; add words or give session"

    def draft_of(count: int) -> Draft:
        more = [advice] if count < len(hits) or not complete else []
        return Draft(
            f"search for {quoted(query)}",
            f"{f'session {only.id}' if only else 'all sessions'}, newest first",
            lines=lines[:count] if hits else ["no line has all these words"],
            notes=[*more, *notes],
            guarded=bool(hits),
            session=only.id if only else None,
            summary="".join(lines[: min(1, count)]),
            quotes=quotes_of(hits[:count], decks),
        )

    return draft_of(most_that_fit(call, draft_of, len(lines)))


def find_matches(
    call: Call, query: str, only: Session | None, most: int = MOST_TOLD
) -> tuple[list[Event], dict[int, Deck], bool]:
    """The last time that each line was on each deck; those decks; and whether that is all. It reads no footage."""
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
            hits.setdefault((event.deck, event.text), event)
            if len(hits) > most:
                return list(hits.values())[:most], decks, False
    return list(hits.values()), decks, seen < MOST_MATCHES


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
    how = remedy(named[0][1][0], "asking again reads on" if only else "a query with session reads it")
    return [f"not all read yet, so not searched: {'; '.join(spans)}; {how}"]


def _unread(call: Call, sessions: Sessions) -> Iterator[Session]:
    before = FOREVER_US
    while numbers := sessions_with_unread(call.store, before, 16):
        yield from filter(None, map(sessions, numbers))
        before = numbers[-1]
