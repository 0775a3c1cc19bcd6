"""How text that was read or heard is put into an answer's lines."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import groupby, pairwise

from oriel.base.clock import stamp
from oriel.base.text import quoted
from oriel.looks.select import shown_name
from oriel.store.audit import Quote
from oriel.store.desktop import DesktopReader
from oriel.store.events import TITLES, Event, Unread
from oriel.store.lines import Line
from oriel.store.motion_log import PAUSE_US
from oriel.store.sessions import Deck
from oriel.store.store import Store

LINE_TOKENS = 900
TITLE_TOKENS, WINDOW_TOKENS = 160, 48
NAMED_SCENES = 4
OF_A_SCENE = ("shown", "flash", *TITLES)

WindowOf = Callable[[Event], str]
"""The name of the window that an event was in, or nothing."""


def quoted_line(text: str, doubtful: bool) -> str:
    if not text:
        return "(illegible)"
    return quoted(text, LINE_TOKENS) + (" (doubtful)" if doubtful else "")


def is_slight(line: Line) -> bool:
    """Icons and line numbers are read as text too."""
    return len(line.text.encode()) < (8 if line.doubtful else 4)


def window_finder(store: Store, decks: Mapping[int, Deck]) -> WindowOf:
    readers = {number: DesktopReader(store, deck) for number, deck in decks.items()}

    @cache
    def window_of(event: Event) -> str:
        window = readers[event.deck].window_at(event.at_us, event.box) if event.box else None
        return window.label if window else ""

    return window_of


def with_motion_joined(events: Sequence[Event]) -> list[Event]:
    """They are in time order. Motion is logged piece by piece."""
    joined: list[Event] = []
    latest: dict[int, int] = {}
    for event in events:
        if event.kind != "motion":
            joined.append(event)
        elif event.deck in latest and event.at_us <= (run := joined[latest[event.deck]]).end_us + PAUSE_US:
            joined[latest[event.deck]] = run._replace(end_us=max(run.end_us, event.end_us))
        else:
            latest[event.deck] = len(joined)
            joined.append(event)
    return joined


def _runs_of_scenes(events: Sequence[Event]) -> dict[Event, list[Event]]:
    """Scenes of a deck that follow each other with nothing known of them, by the first of each run."""
    runs = {}
    told = sorted((event for event in events if event.kind != "motion"), key=lambda event: event.deck)
    for _, of_deck in groupby(told, lambda event: event.deck):
        run: list[Event] = []
        for event, following in pairwise([*of_deck, None]):
            if event and event.kind == "scene" and (following is None or following.kind not in OF_A_SCENE):
                run.append(event)
                runs[run[0]] = run
            else:
                run = []
    return runs


def _later_scenes(run: Sequence[Event]) -> str:
    if len(run) > 1 + NAMED_SCENES:
        return f"and {len(run) - 1} more to {stamp(run[-1].at_us)}"
    return f"and at {' '.join(stamp(event.at_us) for event in run[1:])}"


def format_events(events: Sequence[Event], decks: Mapping[int, Deck], window_of: WindowOf, named: bool) -> list[str]:
    """One line for all that one window of a deck showed at one time.

    A line names its window, unless that is the one of the deck's last `window` line.
    """
    lines, fronts = [], dict[int, str]()
    runs = _runs_of_scenes(events)
    later = {event for run in runs.values() for event in run[1:]}
    events = with_motion_joined([event for event in events if event not in later])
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
        if kind in ("gap", "motion"):
            words = [f"to {stamp(together[-1].end_us)}"]
        elif kind == "glitch":
            words.insert(0, f"for {round((together[0].end_us - at_us) / 1000)} ms")
        elif len(run := runs.get(together[0], ())) > 1:
            words = [_later_scenes(run)]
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
