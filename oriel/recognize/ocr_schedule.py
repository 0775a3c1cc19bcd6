"""Working through footage whose text has not been read, a minute of it at a time and the likeliest first."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from oriel.base.clock import SECOND_US
from oriel.base.memory import release_freed_memory
from oriel.ingest.indexer import detect_window
from oriel.recognize import ocr
from oriel.recognize.memory import ExactMemory, LossyMemory
from oriel.recognize.page import QUICKLY, Means
from oriel.recognize.reader import MARGIN_US, Reader
from oriel.store import locks, unread
from oriel.store.sessions import Deck, Session, find_live_session
from oriel.store.store import Store
from oriel.store.writers import live_writers

SLOT_US = (
    60 * SECOND_US
)  # Detection starts some seconds early, and decoding from a keyframe, so shorter ones waste more.
WAIT_SECONDS = 0.2
POLL_SECONDS, TURN_SECONDS = (
    2,
    10,
)  # Of a reader that follows a recording. After its turn, it looks at the present again.


class Slot(NamedTuple):
    """A stretch of a deck that is read in one go."""

    deck: Deck
    start_us: int
    end_us: int


def log_reader(store: Store, model: Path | None, threads: int, expired: Callable[[], bool] = lambda: False) -> Reader:
    return Reader(store, Means(partial(ocr.load_ocr, model, threads), _memory(model), QUICKLY), expired)


@cache
def _memory(model: Path | None) -> LossyMemory:
    return LossyMemory(ExactMemory())


def unread_slots(store: Store, session: Session, floor_us: int = 0, likely_us: Sequence[int] = ()) -> list[Slot]:
    """Those around the likely times come first. Then a recording goes from its end, and a file evenly."""
    end_us, likely = session.end_us + 1, {at_us // SLOT_US for at_us in likely_us}
    slots = [
        Slot(deck, max(start_us, number * SLOT_US), min(end_us, (number + 1) * SLOT_US))
        for deck in session.decks
        if deck.has_pictures
        for start_us in [max(floor_us, deck.horizon_us)]
        for number in unread.slots_in(store, deck.id, start_us, end_us, SLOT_US)
    ]

    def rank(slot: Slot) -> tuple[bool, bool, int | str]:
        number = slot.start_us // SLOT_US
        turn = -number if session.kind == "recorded" else f"{number:032b}"[::-1]
        return number not in likely, not likely & {number - 1, number + 1}, turn

    return sorted(slots, key=rank)


def read_slot(reader: Reader, slot: Slot) -> None:
    """Without OCR, its moments are still found."""
    if not reader.expired():
        detect_window(reader.store, slot.deck, slot.start_us, slot.end_us - 1)
    if ocr.is_installed() and not reader.expired():
        reader.log(*slot)
    release_freed_memory()


def read_slots(
    reader: Reader, slots: Sequence[Slot], threads: int, waits_on: Callable[[float], bool] = lambda share: True
) -> None:
    """Side by side, so that one is decoded while another is read.

    `waits_on` is told the share that is done. If it gives up, a detection that is under way is still finished.
    """
    pool, given_up = ThreadPoolExecutor(threads, "oriel read"), threading.Event()
    shared = replace(reader, expired=lambda: given_up.is_set() or reader.expired())
    left = {pool.submit(read_slot, shared, slot) for slot in slots}
    try:
        while left and waits_on(1 - len(left) / len(slots)):
            done, left = wait(left, WAIT_SECONDS, FIRST_EXCEPTION)
            for task in done:
                task.result()
    finally:
        given_up.set()
        pool.shutdown(wait=False, cancel_futures=True)


def follow_recording(reader: Reader) -> None:
    """Read the live decks until nothing is being recorded. Of several such processes, one works and the rest wait."""
    with locks.hold(reader.store.lock_path("reader")):
        while writers := live_writers(reader.store):
            turn_ends = time.monotonic() + TURN_SECONDS
            if session := find_live_session(reader.store, writers):
                settled_us = session.end_us - MARGIN_US  # A newer line may yet be typed on.
                for slot in unread_slots(reader.store, session):
                    if slot.start_us < settled_us and time.monotonic() < turn_ends:
                        read_slot(reader, slot._replace(end_us=min(slot.end_us, settled_us)))
            if time.monotonic() < turn_ends:
                time.sleep(POLL_SECONDS)
