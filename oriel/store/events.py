"""Events: what happened on a deck, was shown there or was said. `watch` tells them, and search finds them.

Ids only rise, so a reader can tell an event that was logged late from one that it has already been told.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

from oriel.base.clock import SECOND_US
from oriel.base.credentials import REDACTED, is_value_of, redacted
from oriel.base.errors import OrielError
from oriel.base.geometry import Box
from oriel.base.text import UNREAD_WRITING, quoted
from oriel.store.audit import Mark
from oriel.store.sessions import Deck
from oriel.store.store import Store
from oriel.store.terms import holds_all, letters_of, search_terms, words_of
from oriel.store.wraps import CUES, MOST_LINES, reach_us, wrapped

if TYPE_CHECKING:
    from oriel.store.lines import Line

EventKind = Literal["gap", "window", "visible", "scene", "motion", "flash", "glitch", "shown", "said", "subtitle"]
KINDS: tuple[EventKind, ...] = get_args(EventKind)
TITLES: tuple[EventKind, ...] = ("window", "visible")
"""A window came to the front, or was seen elsewhere in the frame."""
ANY_KIND = f"kind IN {KINDS}"
"""Lets a query by deck and time use the index."""
RECALL_US = 300 * SECOND_US
"""Text that was logged this recently has not newly appeared."""
MESSAGE_LINES = 2
MOST_WORDS = 32  # In a query.
FEW_MATCHES = 40  # Looser matches are added up to this many. More would crowd exact ones out of an answer.
MOST_TRIED = 2000  # Lines that may be a loose match, or part of one that wraps. A tenth, if any was exact.
_COLUMNS = """events.*, (
    SELECT text FROM events AS other
    WHERE other.id = events.id - 1 AND other.deck = events.deck AND other.at_us = events.at_us
        AND other.kind NOT IN ('window', 'visible')
) AS before"""


class Event(NamedTuple):
    """One entry in a deck's log."""

    deck: int
    kind: EventKind
    at_us: int
    end_us: int
    text: str = ""
    doubtful: bool = False
    id: int = 0
    box: Box | None = None
    """Where it was in the frame, if known."""


class Unread(NamedTuple):
    """A stretch whose text has not been read, or whose sound has not been transcribed."""

    start_us: int
    end_us: int
    sound: bool = False


def log_events(store: Store, events: Iterable[Event]) -> None:
    sql = """INSERT INTO events (deck, kind, at_us, end_us, text, doubtful, terms, box)
        VALUES (?1, ?2, ?3, ?4, ?5, ?6, nullif(?7, ?5), nullif(?8, 'null'))"""
    told = without_credentials(events)
    store._index.run_many(sql, [(*event[:6], search_terms(event.text), json.dumps(event.box)) for event in told])


def log_titles(store: Store, segment: int, events: Sequence[Event]) -> None:
    """Those of one deck and time that are not in the log yet. The segment reaches them, so that they go with it."""
    deck, _, at_us, *_ = events[0]
    sql = f"SELECT text FROM events WHERE deck = ? AND kind IN {TITLES} AND at_us = ?"
    with store.transaction():
        known = {row[0] for row in store._index.rows(sql, deck, at_us)}
        for event in events:
            if event.text not in known:
                log_events(store, [event])  # One at a time, since no title is the label of the next.
        store._index.run("UPDATE segments SET end_us = max(end_us, ?) WHERE id = ?", at_us, segment)


def without_credentials(events: Iterable[Event]) -> list[Event]:
    """They are in the order in which they were shown or said."""
    told = list(events)
    return [
        event._replace(text=_redacted_after(before.text, event.text)) if event.text else event
        for before, event in zip([Event(0, "gap", 0, 0), *told], told, strict=False)
    ]


@lru_cache(maxsize=4096)
def _redacted_after(before: str, text: str) -> str:
    return REDACTED if is_value_of(before, text) else redacted(text)


def log_lines(store: Store, deck: int, at_us: int, lines: Sequence["Line"], *, flash: bool = False) -> None:
    """Log the lines that have newly appeared.

    What flashes is news however often it does, unless it is a block of what was on show, as when a page scrolls by.
    """
    sql = """SELECT text FROM events WHERE deck = ? AND kind IN ('flash', 'shown') AND at_us BETWEEN ? AND ?
        AND at_us >= iif(kind = 'flash', ?, ?)"""
    recent_us = at_us - RECALL_US
    floors = (at_us, recent_us if len(lines) > MESSAGE_LINES else at_us) if flash else (recent_us, recent_us)
    with store.transaction():
        known = {row[0] for row in store._index.rows(sql, deck, min(floors), at_us, *floors)}
        # A lone letter that stays is a line number or an icon.
        worded = (line for line in lines if len(line.text.encode()) > (not flash))
        news = {line.text: line for line in worded if line.text not in known}.values()
        kind: EventKind = "flash" if flash else "shown"
        log_events(store, (Event(deck, kind, at_us, at_us, line.text, line.doubtful, box=line.box) for line in news))


def log_gaps_and_moments(store: Store, deck: int, kinds: Sequence[EventKind], start_us: int) -> None:
    """From this time on, log the gaps and the moments of these kinds that are not in the log yet."""
    new = "NOT EXISTS (SELECT 1 FROM events WHERE deck = ?1 AND kind = found.kind AND at_us = found.at_us)"
    add = "INSERT INTO events (deck, kind, at_us, end_us, box) SELECT ?1, kind, at_us, end_us, max(box) FROM"
    gaps = """SELECT 'gap' AS kind, end_us AS at_us, lead(start_us) OVER (ORDER BY start_us) AS end_us, NULL AS box
        FROM segments WHERE deck = ?1
        AND start_us >= coalesce((SELECT max(start_us) FROM segments WHERE deck = ?1 AND start_us <= ?2), 0)"""
    # A scene's best frame may change while it lasts, but its start does not, unless it was only sampled.
    moments = """SELECT kind, iif(kind IN ('scene', 'glitch'), began_us, shown_us) AS at_us,
        CASE kind WHEN 'scene' THEN began_us WHEN 'glitch' THEN ended_us ELSE shown_us END AS end_us,
        json_array(x0, y0, x1, y1) AS box
        FROM moments WHERE deck = ?1 AND began_us >= ?2 AND kind = ?3 AND weight
        AND NOT EXISTS (SELECT 1 FROM unwatched WHERE deck = ?1 AND start_us <= began_us AND began_us < end_us)"""
    with store.transaction():
        store._index.run(f"{add} ({gaps}) AS found WHERE at_us < end_us AND {new} GROUP BY at_us", deck, start_us)
        for kind in kinds:
            store._index.run(f"{add} ({moments}) AS found WHERE {new} GROUP BY at_us", deck, start_us, kind)


def events_from(store: Store, deck: int, kind: EventKind, start_us: int, limit: int, highest: int) -> list[Event]:
    """In time order, leaving out any whose id is above `highest`."""
    sql = f"""SELECT {_COLUMNS} FROM events WHERE deck = ? AND kind = ? AND at_us >= ? AND +id <= ?
        ORDER BY at_us, id LIMIT ?"""
    return [_event(row) for row in store._index.rows(sql, deck, kind, start_us, highest, limit)]


def events_after(store: Store, deck: Deck, marks: Sequence[Mark], highest: int, limit: int) -> list[Event]:
    """In time order, those up to `highest` that no mark covers."""
    untold = " AND ".join(["(id > ? OR (at_us, id) > (?, ?))"] * len(marks))
    values = [value for mark in marks for value in (mark.highest, mark.at_us, mark.id)]
    sql = f"""SELECT {_COLUMNS} FROM events WHERE deck = ? AND {ANY_KIND} AND at_us >= ? AND +id <= ? AND {untold}
        AND (kind NOT IN {TITLES} OR at_us >= ?) ORDER BY at_us, id LIMIT ?"""
    return [
        _event(row) for row in store._index.rows(sql, deck.id, deck.horizon_us, highest, *values, deck.sight_us, limit)
    ]


def is_in_sight(event: Event, deck: Deck) -> bool:
    """A title may change while the frame does not."""
    return event.at_us >= (deck.sight_us if event.kind in TITLES else deck.horizon_us)


def earliest_quoted(store: Store, look_id: int) -> list[tuple[int, str, int]]:
    """For each session and deck whose events a look quoted, the time of the first."""
    sql = "SELECT session, deck, min(start_us) FROM quotes WHERE look = ? GROUP BY session, deck"
    return [(session, deck, at_us) for session, deck, at_us in store._audit.rows(sql, look_id)]


def highest_id(store: Store) -> int:
    return int(store._index.value("SELECT max(id) FROM events") or 0)


def find_events(
    store: Store, query: str, decks: Sequence[int] | None, since_wall_us: int, limit: int
) -> list[tuple[int, Event]]:
    """The lines that hold every word, each with its session, the last logged first.

    If those are few, there follow the sentences that hold the words over several lines, each as one event, and
    the lines that hold a word only inside a longer one.
    """
    words = words_of(query)
    if not 0 < len(words) <= MOST_WORDS:
        raise OrielError(
            f"query={quoted(query)} has {len(words)} words. Give 1 to {MOST_WORDS}; symbols are not searched."
        )
    among = "" if decks is None else f" AND deck: ({' OR '.join(map(str, [0, *decks]))})"
    sql = f"""SELECT {_COLUMNS}, session FROM search CROSS JOIN events ON events.id = search.rowid
        CROSS JOIN decks ON decks.id = events.deck CROSS JOIN sessions ON sessions.id = session
        WHERE search MATCH ? AND ready AND (sessions.kind != 'recorded' OR started_us + at_us >= ?)
        ORDER BY search.rowid DESC LIMIT ?"""

    def rows_with(terms: Iterable[str], most: int) -> list[sqlite3.Row]:
        return store._index.rows(sql, f"terms: ({' AND '.join(terms)}){among}", since_wall_us, most)

    is_match = partial(holds_all, words)

    def sentences(most: int) -> Iterator[tuple[int, Event]]:
        rarest = min(words, key=lambda word: _commonness(store, f"terms: {word.exact}{among}"))
        for row in rows_with([rarest.halves], most):
            letters = letters_of(row["text"])
            is_part = rarest.may_begin_or_end(letters) or (len(words) > 1 and rarest.may_be_in(letters))
            if is_part and (sentence := _sentence_of(store, row, query)):
                yield row["session"], sentence

    def insides(most: int) -> Iterator[tuple[int, Event]]:
        for row in rows_with((word.loose for word in words), most):
            if is_match(row["text"]) and is_match((event := _event(row)).text):
                yield row["session"], event

    # Where the index still holds a credential, a match must not confirm a guess at it.
    exact = ((row, _event(row)) for row in rows_with((word.exact for word in words), limit))
    found = [(row["session"], event) for row, event in exact if event.text == row["text"] or is_match(event.text)]
    stages = (sentences, insides) if len(words) > 1 else (insides, sentences)
    most = MOST_TRIED // 10 if found else MOST_TRIED
    return _topped_up(found, (match for stage in stages for match in stage(most)), min(FEW_MATCHES, limit))


def _topped_up(found: list[tuple[int, Event]], more: Iterator[tuple[int, Event]], most: int) -> list[tuple[int, Event]]:
    """To this many different lines."""
    told = {(event.deck, event.text) for _, event in found}
    while len(told) < most and (match := next(more, None)):
        if (line := (match[1].deck, match[1].text)) not in told:
            told.add(line)
            found.append(match)
    return found


def has_unread_writing(store: Store, session: int | None) -> bool:
    sql = """SELECT 1 FROM search(?1) CROSS JOIN events ON events.id = search.rowid
        CROSS JOIN decks ON decks.id = events.deck WHERE session = coalesce(?2, session) LIMIT 1"""
    return bool(store._index.value(sql, f'"{UNREAD_WRITING}"', session))


def _commonness(store: Store, match: str) -> tuple[int, int]:
    """Of two words that are both in too many lines, the rarer is the one whose newest lines reach further back."""
    sql = "SELECT count(*), min(rowid) FROM (SELECT rowid FROM search(?) ORDER BY rowid DESC LIMIT ?)"
    count, oldest = store._index.rows(sql, match, MOST_TRIED)[0]
    return count, oldest or 0


def _sentence_of(store: Store, line: sqlite3.Row, query: str) -> Event | None:
    """The lines with which this one matches. Redaction is slow, so it is first tried on them as they are stored."""
    if not (reach := reach_us(line["kind"])):
        return None
    near, values = "1", []
    if line["box"]:
        box = Box(*json.loads(line["box"]))
        near = "abs(json_extract(box, '$[1]') - ?) < ? AND json_extract(box, '$[0]') < ?"
        values = [box.y0, 2 * (MOST_LINES - 1) * box.size.height, box.x1]
    elif line["kind"] not in CUES:
        near, values = "abs(id - ?) < ?", [line["id"], MOST_LINES]
    sql = f"SELECT {_COLUMNS} FROM events WHERE deck = ? AND kind = ? AND at_us BETWEEN ? AND ? AND {near} LIMIT 200"
    rows = store._index.rows(sql, line["deck"], line["kind"], line["at_us"] - reach, line["at_us"] + reach, *values)
    letters = "".join(letters_of(row["text"]) for row in rows)
    if not (
        all(word.may_be_in(letters) for word in words_of(query))
        and wrapped(_stored_event(line), [*map(_stored_event, rows)], query)
    ):
        return None
    return wrapped(_event(line), [*map(_event, rows)], query)


def unread_of(store: Store, deck: int, horizon_us: int = 0) -> list[Unread]:
    """Around all of a deck's footage whose text is unread, and whose sound is not transcribed."""
    moments = """FROM moments INDEXED BY moments_unread
        WHERE deck = ?1 AND shown_us >= ?2 AND read_us IS NOT shown_us AND weight"""
    states = "FROM states INDEXED BY states_unread WHERE deck = ?1 AND at_us >= ?2 AND unread"
    sql = f"""SELECT min(start_us), max(end_us), sound FROM (
            SELECT (SELECT min(shown_us) {moments}) AS start_us, (SELECT max(shown_us) {moments}) AS end_us, 0 AS sound
            UNION ALL SELECT (SELECT min(at_us) {states}), (SELECT max(at_us) {states}), 0
            UNION ALL SELECT start_us, end_us, 0 FROM unwatched WHERE deck = ?1
            UNION ALL SELECT start_us, (SELECT max(end_us) FROM segments WHERE deck = ?1), 1
                FROM unheard WHERE deck = ?1
        ) WHERE start_us IS NOT NULL GROUP BY sound"""
    return [Unread(*row) for row in store._index.rows(sql, deck, horizon_us)]


def sessions_with_unread(store: Store, before: int, limit: int) -> list[int]:
    """Newest first."""
    sql = """SELECT DISTINCT session FROM decks WHERE session < ? AND (
            EXISTS (
                SELECT 1 FROM moments INDEXED BY moments_unread
                WHERE deck = decks.id AND read_us IS NOT shown_us AND weight
            ) OR EXISTS (SELECT 1 FROM states INDEXED BY states_unread WHERE deck = decks.id AND unread)
            OR id IN (SELECT deck FROM unwatched UNION SELECT deck FROM unheard)
        ) ORDER BY session DESC LIMIT ?"""
    return [row[0] for row in store._index.rows(sql, before, limit)]


def _event(row: sqlite3.Row) -> Event:
    """A store of format 1 holds text as it was read."""
    event = _stored_event(row)
    return event._replace(text=_redacted_after(row["before"] or "", event.text)) if event.text else event


def _stored_event(row: sqlite3.Row) -> Event:
    return Event(*(row[name] for name in Event._fields))._replace(box=row["box"] and Box(*json.loads(row["box"])))
