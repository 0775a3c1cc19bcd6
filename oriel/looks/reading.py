"""What every answer with text in it shares: a reader that keeps to the call's time, and the fitting of lists."""

import time
from bisect import bisect_left
from collections.abc import Callable

from oriel.base.text import quoted
from oriel.looks.context import Call
from oriel.looks.draft import Draft
from oriel.looks.fitting import text_cost
from oriel.recognize.ocr import INSTALL, load_ocr, spare_threads
from oriel.recognize.reader import Reader
from oriel.store.ocr_cache import Line

NOT_INSTALLED = f"text is not read; {INSTALL}"
LONGEST_CALL_SECONDS = 52  # Clients give up after 60 s, and the call may have waited already.
LINE_TOKENS = 900
# What a picture adds to the text: its size and price, the note that it was shrunk, or the note that none fits.
PICTURE_WORDS, SHRUNK_WORDS, NO_PICTURE_WORDS = 20, 30, 80


def patience(call: Call, share: float = 1) -> Callable[[], bool]:
    """Says when the call has spent this share of its time for reading."""
    deadline = time.monotonic() + share * call.settings.read_seconds
    if call.timed:
        deadline = min(deadline, call.began + LONGEST_CALL_SECONDS)

    def tired() -> bool:
        call.sleep(0)
        return time.monotonic() >= deadline

    return tired


def reader_for(call: Call) -> Reader:
    threads = spare_threads(recording=bool(call.writers()))
    return Reader(call.store, call.footage, lambda: load_ocr(call.settings.text_model, threads), patience(call))


def quoted_line(text: str, doubtful: bool) -> str:
    return quoted(text, LINE_TOKENS) + " (doubtful)" * doubtful if text else "(illegible)"


def is_slight(line: Line) -> bool:
    """Icons and line numbers are read as text too."""
    return line.doubtful or len(line.text.encode()) < 4


def most_that_fit(call: Call, draft_of: Callable[[int], Draft], most: int) -> int:
    """How many items of a list there is room for. A picture keeps up to half the budget, or the least that it needs."""
    room = call.budget
    if (bare := draft_of(0)).image and call.mode != "text":
        price, size = call.pricing.image_tokens, bare.image.size
        least = price(call.pricing.cheapest(size))
        kept = min(price(size), max(least, call.budget // 2))
        words = PICTURE_WORDS + SHRUNK_WORDS * (bare.image.shrunk or kept < price(size))
        room -= kept + words if text_cost(call, bare) + least + words <= room else NO_PICTURE_WORDS
    if text_cost(call, draft_of(most)) <= room:
        return most
    return bisect_left(range(1, most), True, key=lambda count: text_cost(call, draft_of(count)) > room)
