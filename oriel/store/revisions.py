"""Telling cheaply whether a store has changed, whichever process changed it."""

from typing import NamedTuple

from oriel.store.store import Store

# The first counts other connections' commits, and the second this one's changes.
_VERSION = "SELECT data_version || '.' || total_changes() FROM pragma_data_version"


class Revisions(NamedTuple):
    """Each means nothing but that it differs after a change, for as long as the store stays open."""

    footage: str
    """Of the index."""
    log: str
    erased: str
    """Footage has been forgotten or has rolled over."""


def revisions(store: Store) -> Revisions:
    removals = store._audit.value("SELECT count(*) || '.' || total(done) FROM removals")
    gone = store._index.value(
        "SELECT (SELECT total(seq) FROM sqlite_sequence WHERE name = 'segments') - (SELECT count(*) FROM segments)"
    )
    return Revisions(store._index.value(_VERSION), store._audit.value(_VERSION), f"{removals}.{gone}")
