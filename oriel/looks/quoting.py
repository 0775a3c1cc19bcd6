"""How text that was read or heard is put into an answer's lines."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from oriel.base.clock import stamp
from oriel.base.text import quoted
from oriel.looks.select import shown_name
from oriel.store.audit import Quote
from oriel.store.events import Event, Unread
from oriel.store.ocr_cache import Line
from oriel.store.sessions import Deck

LINE_TOKENS = 900


def quoted_line(text: str, doubtful: bool) -> str:
    if not text:
        return "(illegible)"
    return quoted(text, LINE_TOKENS) + (" (doubtful)" if doubtful else "")


def is_slight(line: Line) -> bool:
    """Icons and line numbers are read as text too."""
    return line.doubtful or len(line.text.encode()) < 4


def format_events(events: Sequence[Event], decks: Mapping[int, Deck], named: bool) -> list[str]:
    """One line for all that one deck showed at one time."""
    lines = []
    for (at_us, deck, kind), group in groupby(events, lambda event: (event.at_us, event.deck, event.kind)):
        together = list(group)
        words = [quoted_line(event.text, event.doubtful) for event in together if event.text]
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
        if event.text
    ]


def unread_span(unread: Unread) -> str:
    return f"{'speech' if unread.sound else 'text'} {stamp(unread.start_us)} to {stamp(unread.end_us)}"
