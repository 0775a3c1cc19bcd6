"""Working through footage whose text has not been read."""

import time
from collections import deque

from oriel.base.clock import SECOND_US
from oriel.recognize.reader import Reader
from oriel.store import locks
from oriel.store.moments import next_unread
from oriel.store.sessions import Deck, find_live_session
from oriel.store.writers import live_writers

POLL_SECONDS = 0.5
DECK_SECONDS = 10  # Then the next deck is read.
RECENT_US = 120 * SECOND_US


def read_onward(reader: Reader, deck: Deck, start_us: int, end_us: int) -> None:
    """In time order, which is the cheapest: each frame differs little from the one before."""
    while not reader.expired() and (moment := next_unread(reader.store, deck.id, start_us, end_us)):
        if not reader.catch_up(deck, moment):
            start_us = moment.shown_us + 1


def read_evenly(reader: Reader, deck: Deck, start_us: int, end_us: int) -> None:
    """By halves, so that however soon time runs out, what has been read is spread over the whole stretch."""
    stretches = deque([(start_us, end_us)])
    while stretches and not reader.expired():
        left, right = stretches.popleft()
        middle = (left + right) // 2
        moment = next_unread(reader.store, deck.id, middle, right) or next_unread(reader.store, deck.id, left, middle)
        if not moment:
            continue
        again = reader.catch_up(deck, moment)  # Another moment may have the same frame.
        stretches += [(left, min(middle, moment.shown_us) - 1), (moment.shown_us + (not again), right)]


def follow_recording(reader: Reader) -> None:
    """Read the live decks until nothing is being recorded. Of several such processes, one works and the rest wait."""
    with locks.hold(reader.store.lock_path("reader")):
        while writers := live_writers(reader.store):
            if session := find_live_session(reader.store, writers):
                for deck in session.decks:
                    _keep_up(reader, deck, session.end_us)
            time.sleep(POLL_SECONDS)


def _keep_up(reader: Reader, deck: Deck, now_us: int) -> None:
    """The recent past comes first, so that a reader that has fallen behind is still of use."""
    deadline = time.monotonic() + DECK_SECONDS
    for start_us in (now_us - RECENT_US, 0):
        while time.monotonic() < deadline and (moment := next_unread(reader.store, deck.id, start_us, now_us)):
            reader.catch_up(deck, moment)
