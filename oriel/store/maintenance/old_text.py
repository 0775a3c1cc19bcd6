"""Credentials in text that was indexed before they were redacted, as in a store of format 1.

The audit log is left alone: it must show what a model was given, byte for byte.
"""

from itertools import groupby

from oriel.store import events
from oriel.store.maintenance.erasure import scrub
from oriel.store.store import Store
from oriel.store.terms import search_terms


def redact_index(store: Store) -> bool:
    """Returns whether it held any."""
    decks = [row[0] for row in store._index.rows("SELECT id FROM decks")]
    changed = sum(_redact_events(store, deck) for deck in decks)
    if changed:
        scrub(store)
    return bool(changed)


def _redact_events(store: Store, deck: int) -> int:
    columns, changed = ", ".join(events.Event._fields), 0
    rows = store._index.rows(f"SELECT {columns} FROM events WHERE deck = ? AND text != '' ORDER BY id", deck)
    for _, group in groupby((events.Event(*row) for row in rows), lambda event: event.at_us):
        together = list(group)
        for old, new in zip(together, events.without_credentials(together), strict=True):
            if new != old:
                _replace_event(store, new)
                changed += 1
    return changed


def _replace_event(store: Store, event: events.Event) -> None:
    """The search index follows only insertions and deletions. Bookmarks go by the id, so that stays."""
    with store.transaction():
        if store._index.value("DELETE FROM events WHERE id = ? RETURNING id", event.id):
            store._index.insert("events", **event._asdict(), terms=search_terms(event.text))
