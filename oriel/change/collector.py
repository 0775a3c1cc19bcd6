"""Numbers moments, cuts their tiles, and gathers findings until the tracker hands them over."""

from collections import deque
from dataclasses import replace

from oriel.base.clock import to_us
from oriel.base.geometry import Box
from oriel.change.diff import Sample, share_inside
from oriel.change.moment import Change, Detections, Moment, MomentKind, Tile, detail_signature, frame_signature
from oriel.picture.sheet import tile_of, view_of

# Tiles cost time and disk, so they are rationed: the more have been cut lately, the more the next must weigh.
TILE_US = to_us(0.7)  # The steady allowance is one in this time,
BURST = 16  # and with this many over it, only a moment of full weight gets one.
MIN_WEIGHT = 0.04
SAME_EVENT_US = to_us(0.45)  # Ink is found only partway into a fade.


class MomentCollector:
    def __init__(self) -> None:
        self._count = 0
        self._paid_us = 0
        self._flashes: deque[Moment] = deque(maxlen=8)
        self._detections = Detections()

    def note(self, change: Change) -> None:
        self._detections.changes.append(change)

    def wants(self, weight: float, at_us: int) -> bool:
        """Whether a moment of this weight can have a tile now."""
        return weight >= max(MIN_WEIGHT, (max(0, self._paid_us - at_us) / (BURST * TILE_US)) ** 3)

    def has_flash(self, box: Box, began_us: int, ended_us: int) -> bool:
        """Whether a recent flash's tile already shows the text of what was in `box` for that time."""
        return any(
            abs(flash.began_us - began_us) <= SAME_EVENT_US
            and flash.shown_us < ended_us
            and share_inside(flash.box, box) > 0.5
            and box.size.height <= view_of(flash.box, flash.frame_size).size.height
            for flash in self._flashes
        )

    def add(
        self,
        kind: MomentKind,
        shown: Sample,
        box: Box,
        began_us: int,
        ended_us: int | None,
        weight: float,
        replacing: Moment | None = None,
    ) -> Moment:
        """Report a moment with a tile from `shown`."""
        if replacing is None:
            self._count += 1
        number = self._count if replacing is None else replacing.number
        self._paid_us = min(max(self._paid_us, shown.at_us) + TILE_US, shown.at_us + (BURST + 1) * TILE_US)
        size = shown.picture.size
        view = view_of(box, size)
        tile = Tile(view, tile_of(shown.picture, view))
        signature = frame_signature(tile.picture) if view == size.box else detail_signature(shown.picture, box)
        moment = Moment(number, kind, began_us, ended_us, max(shown.at_us, began_us), box, size, weight, signature)
        self._detections.tiles[number] = tile
        if kind == "flash":
            self._flashes.append(moment)
        return self.amend(moment)

    def amend(self, moment: Moment) -> Moment:
        """Report a moment again, keeping its tile."""
        others = [other for other in self._detections.moments if other.number != moment.number]
        self._detections.moments = [*others, moment]
        return moment

    def end(self, moment: Moment, at_us: int) -> None:
        self.amend(replace(moment, ended_us=max(at_us, moment.shown_us)))

    def hand_over(self) -> Detections:
        detections, self._detections = self._detections, Detections()
        return detections
