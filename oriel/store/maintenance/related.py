"""Finding all in the audit log that shows or repeats what is being forgotten, whether or not its footage is left."""

import json
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import astuple
from typing import NamedTuple

from oriel.base.words import folded
from oriel.store.audit import FOREVER_US, NOT_FORGOTTEN, Removal
from oriel.store.events import ANY_KIND, unread_of
from oriel.store.sessions import session_start_us
from oriel.store.store import Store
from oriel.store.terms import TOKENIZER, UNSPACED, Word, names_in, search_terms

_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"')
_AT_US = "round(json_extract(meta, '$.at') * 1e6)"
_ACTION = "json_extract(meta, '$.action')"


class Stretch(NamedTuple):
    """A time on all of a session's decks, with both its ends."""

    session: int
    start_us: int = 0
    end_us: int = FOREVER_US

    @property
    def is_whole(self) -> bool:
        return (self.start_us, self.end_us) == (0, FOREVER_US)


def looks_asked(store: Store, start_wall_us: int, end_wall_us: int) -> set[int]:
    return _looks(store, "asked_us BETWEEN ? AND ?", start_wall_us, end_wall_us)


def looks_showing(store: Store, removal: Removal) -> set[int]:
    return _looks(store, _showing("= ?2"), *astuple(removal))


def looks_of(store: Store, stretch: Stretch) -> set[int]:
    session, start_us, end_us = stretch
    found = _looks(store, _showing("!= ?2"), session, "", start_us, end_us + 1)
    if stretch.is_whole:
        return found | _looks(store, "session = ?", session) | _listings(store, session)
    # A still frame may have begun long before. A watch is at the time that it reached, and shows nothing of that.
    found |= _looks(store, f"session = ? AND {_ACTION} != 'watch' AND {_AT_US} BETWEEN ? AND ?", *stretch)
    if (began_us := session_start_us(store, session)) is not None:  # Such as the user's words during a pause.
        timeless = f"session = ? AND {_AT_US} IS NULL AND asked_us - ? BETWEEN ? AND ?"
        found |= _looks(store, timeless, session, began_us, start_us, end_us)
    return found


def queries_of(store: Store) -> dict[int, str]:
    """Of each search, and the phrases of each wait, that has not been forgotten."""
    sql = f"""SELECT looks.id, value FROM looks, json_each(arguments)
        WHERE (arguments LIKE '%query%' AND key LIKE '%query%' AND {_ACTION} = 'watch' AND {_AT_US} IS NULL)
        OR (arguments LIKE '%until%' AND key LIKE '%until%')"""
    return {look: str(query) for look, query in store._audit.rows(sql)}


def searches_holding(store: Store, queries: dict[int, str], removals: Sequence[Removal], looks: set[int]) -> set[int]:
    """Those whose query has any word that was in this footage or in these answers, as a search would match it."""
    if not queries:
        return set()
    texts = {text for removal in removals for text in _footage_text(store, removal)}
    texts.update(text for look in looks for text in _answer_text(store, look))
    lines = list(texts)
    with closing(sqlite3.connect(":memory:")) as scratch:
        scratch.execute(f'CREATE VIRTUAL TABLE gone USING fts5 (terms, tokenize = "{TOKENIZER}")')
        scratch.executemany("INSERT INTO gone VALUES (?)", ([search_terms(text)] for text in lines))

        def is_gone(word: Word) -> bool:
            if scratch.execute("SELECT 1 FROM gone(?)", [word.exact]).fetchone():
                return True
            rows = scratch.execute("SELECT rowid FROM gone(?)", [word.loose])
            return any(word.is_in(names_in(lines[number - 1])) for (number,) in rows)

        return {look for look, query in queries.items() if any(is_gone(Word(word)) for word in _words(query))}


def fruitless_searches(store: Store, stretch: Stretch) -> set[int]:
    """Where a stretch's words are not all known, a later search that found nothing may have been for one of them."""
    decks = [row[0] for row in store._index.rows("SELECT id FROM decks WHERE session = ?", stretch.session)]
    unread = (part for deck in decks for part in unread_of(store, deck))
    if has_footage_from(store, stretch) and not any(
        part.start_us <= stretch.end_us and part.end_us >= stretch.start_us for part in unread
    ):
        return set()
    began_us = session_start_us(store, stretch.session)
    fruitless = f"""asked_us >= ? AND (session IS NULL OR session = ?) AND {_ACTION} = 'watch' AND {_AT_US} IS NULL
        AND id NOT IN (SELECT look FROM quotes)"""
    return _looks(store, fruitless, began_us + stretch.start_us if began_us else 0, stretch.session)


def has_footage_from(store: Store, stretch: Stretch) -> bool:
    """Whether its start is still there. Footage rolls over oldest first."""
    sql = "SELECT 1 FROM decks JOIN segments ON deck = decks.id WHERE session = ? AND start_us <= ?"
    return bool(store._index.value(sql, stretch.session, stretch.start_us))


def looks_with_same_picture(store: Store, looks: set[int]) -> set[int]:
    """The others that hold a picture of these."""
    sharing = """sha256 IN (SELECT sha256 FROM looks JOIN pictures USING (sha256)
        WHERE looks.id IN (SELECT value FROM json_each(?)))"""
    return _looks(store, sharing, json.dumps([*looks])) - looks


def looks_with_words(store: Store, looks: set[int]) -> set[int]:
    """Those of them that may hold words which the events lack: the user's, or text that they read themselves."""
    own = f"id IN (SELECT value FROM json_each(?)) AND {_ACTION} != 'watch'"
    return _looks(store, own, json.dumps([*looks]))


def looks_numbered(store: Store, first: int, last: int) -> set[int]:
    return _looks(store, "id BETWEEN ? AND ?", first, last)


def _looks(store: Store, condition: str, *values: object) -> set[int]:
    return {
        row[0] for row in store._audit.rows(f"SELECT id FROM looks WHERE ({condition}) AND {NOT_FORGOTTEN}", *values)
    }


def _showing(deck: str) -> str:
    """Takes a session, a deck, a start and the time just past the end."""
    return f"""id IN (SELECT looks.id FROM looks, json_each(panels) WHERE session = ?1
        AND json_extract(value, '$.session') IS NULL
        AND json_extract(value, '$.deck') {deck} AND json_extract(value, '$.at_us') BETWEEN ?3 AND ?4 - 1
        UNION SELECT look FROM quotes WHERE session = ?1 AND deck {deck} AND start_us < ?4 AND end_us >= ?3)"""


def _listings(store: Store, session: int) -> set[int]:
    """The answers of `sessions` that gave its name, if that says more than its decks do."""
    naming = """session IS NULL AND EXISTS (SELECT 1 FROM json_each(meta, '$.sessions') AS entry
        WHERE json_extract(entry.value, '$.id') = ? AND json_extract(entry.value, '$.name') NOT IN (
            SELECT group_concat(deck.value) FROM json_each(entry.value, '$.decks') AS deck
            UNION SELECT deck.value FROM json_each(entry.value, '$.decks') AS deck))"""
    return _looks(store, naming, session)


def _footage_text(store: Store, removal: Removal) -> Iterator[str]:
    deck = store._index.value("SELECT id FROM decks WHERE session = ? AND name = ?", removal.session, removal.deck)
    sql = f"""SELECT text FROM events WHERE deck = ?1 AND {ANY_KIND} AND at_us < ?3 AND (at_us >= ?2 OR end_us > ?2)
        UNION SELECT name FROM sessions WHERE id = ?4 AND kind != 'recorded' AND ?2 = 0 AND ?3 = {FOREVER_US}"""
    return (row[0] for row in store._index.rows(sql, deck, removal.start_us, removal.end_us, removal.session))


def _answer_text(store: Store, look: int) -> Iterator[str]:
    """Outside text is always in quotes, and Oriel's own words never are."""
    meta = json.loads(store._audit.value("SELECT meta FROM looks WHERE id = ?", look))
    if meta["action"] != "sessions":
        yield from (re.sub(r"\\(u....|.)", " ", found) for found in _QUOTED.findall(meta["text"]))


def _words(text: str) -> Iterator[str]:
    """In a script without spaces, each two letters that are side by side count as a word."""
    for run in re.findall(f"[{UNSPACED}]+", folded(text)):
        yield from (run[at : at + 2] for at in range(len(run) - (len(run) > 1)))
    yield from (word for name in names_in(text) for word in {name.whole, *name.parts} if len(word) > 1)
