"""Reading a live deck at capture rate: from its newest frame and the index, with no look, audit record or model."""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, field
from functools import cache, partial

import cv2
from PIL import ImageColor

from oriel.base.clock import SECOND_US, to_seconds
from oriel.base.errors import OrielError
from oriel.base.geometry import MAX_SIDE, Box, Region, Size, parse_region
from oriel.base.text import quoted
from oriel.change.moment import Change, Moment
from oriel.looks.arguments import parse_names
from oriel.looks.eyes import Eyes
from oriel.looks.live import find_live_frames
from oriel.looks.select import check_scale, source_box
from oriel.picture.planes import Picture
from oriel.store.moments import changes_after, moments_during

LATE_US = 3 * SECOND_US  # The recorder indexes some things only once it has seen that they stay, or have gone.
Where = str | Box
"""A tool's `box` that needs no ref, or a `Box` of source pixels such as a moment's."""


@dataclass(frozen=True)
class Reading:
    """A live deck now, and what is new on it."""

    session: int
    deck: str
    at: float
    """Now, in seconds into the session."""
    changes: list[Change]
    moments: list[Moment]
    """Both hold only what is new since the reading before, oldest first."""
    picture: Callable[[], Picture] = field(repr=False)
    """The newest frame, fetched when first needed."""

    @property
    def size(self) -> Size:
        return self.picture().size

    def changed(self, box: Where = "all") -> bool:
        """Whether anything worth seeing changed there since the reading before."""
        return bool(self.changes_in(box))

    def changes_in(self, box: Where) -> list[Change]:
        check_scale(_region(box))  # A wrong box is refused at once, and not at the first change.
        return [change for change in self.changes if box == "all" or change.box.overlap(self._box(box)).area]

    def share(self, colour: str | Sequence[int], box: Where = "all", tolerance: int = 32) -> float:
        """The share of the box's pixels whose red, green and blue are each within `tolerance` of the colour's."""
        wanted, inside = _rgb(colour), self._box(box)
        low, high = (tuple(level + step for level in wanted) for step in (-tolerance, tolerance))
        return cv2.countNonZero(cv2.inRange(self.picture().crop(inside).rgb(), low, high)) / inside.area

    def _box(self, box: Where) -> Box:
        return source_box(_region(box), self.size)


def _region(box: Where) -> Region:
    return parse_region(f"native:{box}" if isinstance(box, Box) else box)


class Sensors:
    """Follows one live deck, the first unless it is named. Use it from one thread."""

    def __init__(self, eyes: Eyes, deck: str | None = None) -> None:
        self._eyes, self._names = eyes, parse_names(deck or "")
        if len(self._names) > 1:
            raise OrielError(f"deck={quoted(deck or '')} names several decks; sensors follow one. Make one for each.")
        self._last: tuple[int, int] | None = None
        """The deck and the time of the reading before."""
        self._told: Set[object] = set()

    def read(self) -> Reading | None:
        """None while recording is paused. The first reading has no news: it is what later ones are compared with."""
        with self._eyes.model_context() as call:
            if not (live := find_live_frames(call, self._names)):
                return None
            frame, now_us = live.frames[0], live.instant.at_us
            deck = frame.deck
            before_us = (self._last[1] if self._last[0] == deck.id else 0) if self._last else now_us
            start_us = max(before_us - LATE_US, deck.horizon_us - 1)
            changes = changes_after(call.store, deck.id, start_us, Box(0, 0, MAX_SIDE, MAX_SIDE))[::-1]
            moments = moments_during(call.store, deck.id, start_us, max(now_us, frame.at_us))
        # A moment is news when it appears, and again if it turns out to have been a flash.
        known = {(deck.id, change) for change in changes} | {(deck.id, one.number, one.kind) for one in moments}
        fresh = known - self._told if self._last else set()
        self._last, self._told = (deck.id, now_us), known
        return Reading(
            deck.session,
            deck.name,
            to_seconds(now_us),
            [change for change in changes if (deck.id, change) in fresh],
            [one for one in moments if (deck.id, one.number, one.kind) in fresh],
            cache(partial(call.footage.picture, frame)),
        )


def _rgb(colour: str | Sequence[int]) -> tuple[int, ...]:
    try:
        levels = ImageColor.getrgb(colour)[:3] if isinstance(colour, str) else tuple(map(int, colour))
    except ValueError:
        levels = ()
    if len(levels) != 3 or not all(0 <= level <= 255 for level in levels):
        raise OrielError(f"{quoted(str(colour))} is not a colour. Give a name, #rrggbb, or three levels from 0 to 255.")
    return levels
