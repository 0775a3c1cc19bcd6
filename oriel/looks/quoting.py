"""How text that was read or heard is put into an answer's lines."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import groupby

from oriel.base.clock import stamp
from oriel.base.text import quoted
from oriel.looks.select import shown_name
from oriel.store.audit import Quote
from oriel.store.desktop import DesktopReader
from oriel.store.events import TITLES, Event, Unread
from oriel.store.ocr_cache import Line
from oriel.store.sessions import Deck
from oriel.store.store import Store

LINE_TOKENS = 900
TITLE_TOKENS, WINDOW_TOKENS = 160, 48

WindowOf = Callable[[Event], str]
"""The name of the window that an event was in, or nothing."""


def quoted_line(text: str, doubtful: bool) -> str:
    if not text:
        return "(illegible)"
    return quoted(text, LINE_TOKENS) + (" (doubtful)" if doubtful else "")


def is_slight(line: Line) -> bool:
    """Icons and line numbers are read as text too."""
    return line.doubtful or len(line.text.encode()) < 4


def window_finder(store: Store, decks: Mapping[int, Deck]) -> WindowOf:
    readers = {number: DesktopReader(store, deck) for number, deck in decks.items()}

    @cache
    def window_of(event: Event) -> str:
        window = readers[event.deck].window_at(event.at_us, event.box) if event.box else None
        return window.label if window else ""

    return window_of


def format_events(events: Sequence[Event], decks: Mapping[int, Deck], window_of: WindowOf, named: bool) -> list[str]:
    """One line for all that one window of a deck showed at one time.

    A line names its window, unless that is the one of the deck's last `window` line.
    """
    lines, fronts = [], dict[int, str]()
    for (at_us, deck, kind, window), group in groupby(
        events, lambda one: (one.at_us, one.deck, one.kind, window_of(one))
    ):
        together = list(group)
        if kind in TITLES:
            words = [quoted(event.text, TITLE_TOKENS) for event in together]
        else:
            words = [quoted_line(event.text, event.doubtful) for event in together if event.text]
        if kind == "window":
            fronts[deck] = together[-1].text
        elif together[0].box and window != fronts.get(deck, ""):
            words.append(f"in {quoted(window, WINDOW_TOKENS)}" if window else "in no named window")
        if kind == "gap":
            words = [f"to {stamp(together[-1].end_us)}"]
        name = [shown_name(decks[deck].name)] if named else []
        lines.append(" ".join([stamp(at_us), *name, kind, *words]))
    return lines


def quotes_of(events: Sequence[Event], decks: Mapping[int, Deck]) -> list[Quote]:
    """A line of speech is not part of a stretch that begins just as it ends."""
    return [
        Quote(decks[event.deck].session, decks[event.deck].name, event.at_us, max(event.at_us, event.end_us - 1))
        for event in events
        if event.text or event.box  # Its window may have been named.
    ]


def unread_span(unread: Unread) -> str:
    return f"{'speech' if unread.sound else 'text'} {stamp(unread.start_us)} to {stamp(unread.end_us)}"
