"""Which window each of a replay's moments was in."""

from dataclasses import replace
from functools import cache
from itertools import groupby

from oriel.base.text import quoted
from oriel.looks.context import Call
from oriel.looks.desktop import DESKTOP_SOURCES
from oriel.looks.draft import Draft
from oriel.looks.fit import cost_without_picture
from oriel.looks.select import ReplayRange
from oriel.looks.views.protocol import Compose, Listing
from oriel.store.audit import Quote
from oriel.store.desktop import DesktopReader
from oriel.store.timeline import Frame

NAMED_WINDOWS, NAME_TOKENS = 4, 32
LARGEST_SHARE = 0.12  # Of the budget. The moments themselves come first.


def naming_windows(call: Call, span: ReplayRange, last: Frame, compose: Compose) -> Compose:
    """`compose`, with a line such as `in "Build" t1-t3 t6; "Mail" t4` where the deck is a desktop."""
    if last.source not in DESKTOP_SOURCES:
        return compose
    window_at = cache(DesktopReader(call.store, span.deck).window_at)
    quote = Quote(span.instant.session.id, span.deck.name, span.start_us, span.end_us)

    def with_windows(listing: Listing) -> Draft:
        draft, numbers = compose(listing), dict[str, list[int]]()
        # Flashes first, as those are what people ask about.
        for number, entry in sorted(enumerate(listing.entries, 1), key=lambda each: each[1].kind != "flash"):
            if window := window_at(entry.at_us, entry.shown.about):
                numbers.setdefault(quoted(window.label, NAME_TOKENS), []).append(number)
        named = [f"{name} {_runs(sorted(its))}" for name, its in numbers.items()]
        for count in range(min(NAMED_WINDOWS, len(named)), 0, -1):
            more = [f"{len(named) - count} more"] if count < len(named) else []
            line = f"in {'; '.join([*named[:count], *more])}"
            fuller = replace(draft, lines=[*draft.lines, line], quotes=[*draft.quotes, quote])
            if cost_without_picture(call, fuller) - cost_without_picture(call, draft) <= LARGEST_SHARE * call.budget:
                return fuller
        return draft

    return with_windows


def _runs(numbers: list[int]) -> str:
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda each: each[1] - each[0])]
    return " ".join(f"t{run[0]}-t{run[-1]}" if len(run) > 1 else f"t{run[0]}" for run in runs)
