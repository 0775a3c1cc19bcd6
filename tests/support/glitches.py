"""Reading back what was found in a store's first session."""

from oriel.ingest.opening import open_store
from oriel.store.moments import moments_during
from oriel.store.sessions import find_session


def moments_in(home):
    with open_store(home) as store:
        (deck,) = find_session(store, 1, []).decks
        return moments_during(store, deck.id, 0, deck.end_us)


def glitches_in(home):
    return [moment for moment in moments_in(home) if moment.kind == "glitch"]
