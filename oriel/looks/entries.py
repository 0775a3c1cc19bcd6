"""How events are put into an answer's lines."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from oriel.base.clock import stamp
from oriel.looks.reading import quoted_line
from oriel.looks.select import shown_name
from oriel.store.audit import Quote
from oriel.store.events import Event, Unread
from oriel.store.sessions import Deck


def entry_lines(events: Sequence[Event], decks: Mapping[int, Deck], named: bool) -> list[str]:
    """One line for all that one deck showed at one time."""
    lines = []
    for (at_us, deck, kind), group in groupby(events, lambda event: (event.at_us, event.deck, event.kind)):
        together = list(group)
        words = [quoted_line(event.text, event.doubtful) for event in together if event.text]
        if kind == "gap":
            words = [f"to {stamp(together[-1].end_us)}"]
        lines.append(" ".join([stamp(at_us), *[shown_name(decks[deck].name)] * named, kind, *words]))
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
