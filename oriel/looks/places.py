"""The boxes `pointer`, `window` and `window:TITLE`: where they were on a deck at a time, in source pixels."""

from collections.abc import Sequence
from typing import NamedTuple

from oriel.base.clock import stamp
from oriel.base.desktop import DesktopState, Layout, VisibleWindow
from oriel.base.errors import OrielError
from oriel.base.geometry import Box, Point, Region, Size
from oriel.base.text import quoted
from oriel.store.desktop import DesktopReader
from oriel.store.sessions import Deck
from oriel.store.store import Store

AROUND_POINTER = 512, 1024  # The least and most pixels across. Between those, a third of the frame.


class Place(NamedTuple):
    """What such a box came to."""

    deck: Deck
    box: Box
    window: VisibleWindow | None

    @property
    def region(self) -> Region:
        return Region(self.box, "native")


def find_place(store: Store, decks: Sequence[Deck], region: Region, at_us: int, since_us: int | None = None) -> Place:
    """On the first deck that has it. A window that had gone by `at_us` is looked for back to `since_us`."""
    readers = [(deck, DesktopReader(store, deck)) for deck in decks]
    states = [(deck, state) for deck, reader in readers if (state := reader.state_at(at_us))]
    if not states:
        raise OrielError(
            f"box={region} needs the desktop's windows and pointer, which this footage lacks at {stamp(at_us)}. "
            "Give native:x0,y0,x1,y1, percentages or a name like top-left."
        )
    if region.unit == "window" and not region.title:
        states.sort(key=lambda pair: _prominence(pair[1].layout), reverse=True)
    for deck, state in states:
        if place := _place_in(deck, state, region):
            return place
    for deck, reader in readers if region.title and since_us is not None else ():
        for layout in reader.layouts_back(since_us or 0, at_us):
            if window := layout.window_named(region.title):
                return Place(deck, window.box, window)
    raise _not_found(region, at_us)


def _prominence(layout: Layout) -> int:
    """How much of the window with the focus it shows."""
    return layout.front.box.area if layout.front and layout.focused else 0


def _place_in(deck: Deck, state: DesktopState, region: Region) -> Place | None:
    layout, pointer, _ = state
    if region.unit == "window":
        window = layout.window_named(region.title) if region.title else layout.front
        return Place(deck, window.box, window) if window else None
    return (
        Place(deck, _around(pointer, layout.size), layout.window_at(Box.at(*pointer, Size(1, 1)))) if pointer else None
    )


def _around(pointer: Point, frame: Size) -> Box:
    least, most = AROUND_POINTER
    across = min(max(least, max(frame) // 3), most)
    size = Size(min(across, frame.width), min(across * 9 // 16, frame.height))
    x, y = (min(max(0, pointer[axis] - size[axis] // 2), frame[axis] - size[axis]) for axis in (0, 1))
    return Box.at(x, y, size)


def _not_found(region: Region, at_us: int) -> OrielError:
    if region.unit == "pointer":
        return OrielError(
            f"At {stamp(at_us)} the pointer was outside the frame, or over something hidden. Give another box or time."
        )
    named = f" has {quoted(region.title)} in its title or program" if region.title else " is in the frame"
    # An error is not audited, so it tells no titles.
    return OrielError(
        f"At {stamp(at_us)} no window on show{named}. Give another box or time; `watch` lists the titles."
    )
