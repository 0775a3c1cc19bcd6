"""Credentials in text that was indexed before they were redacted, as in a store of format 1.

The audit log is left alone: it must show what a model was given, byte for byte.
"""

import json
from itertools import groupby

from oriel.base.geometry import Box
from oriel.base.words import search_terms
from oriel.store import events, ocr_cache
from oriel.store.maintenance.erasure import scrub
from oriel.store.store import Store


def redact_index(store: Store) -> bool:
    """Returns whether it held any."""
    decks = [row[0] for row in store._index.rows("SELECT id FROM decks")]
    changed = sum(_redact_events(store, deck) + _redact_pages(store, deck) for deck in decks)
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


def _redact_pages(store: Store, deck: int) -> int:
    changed, place = 0, "deck = ? AND at_us = ?"
    for (at_us,) in store._index.rows("SELECT at_us FROM pages WHERE deck = ?", deck):
        stored = store._index.value(f"SELECT lines FROM pages WHERE {place}", deck, at_us) or b"[]"
        old = [ocr_cache.Line(Box(*box), *rest) for box, *rest in json.loads(stored)]
        if (new := ocr_cache.without_credentials(old)) != old:
            lines = json.dumps(new, ensure_ascii=False).encode()
            store._index.run(f"UPDATE pages SET lines = ? WHERE {place}", lines, deck, at_us)
            changed += 1
    return changed
