"""Glitches: what departs from a still picture and is back within a few frames. Every frame is looked at, cheaply."""

from collections import deque
from dataclasses import dataclass
from functools import reduce
from math import inf, sqrt
from typing import Any, Generic, TypeVar, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from oriel.base.geometry import Box, Size
from oriel.change import params as p
from oriel.change.diff import clusters
from oriel.change.moment import Moment
from oriel.picture.planes import Pixels, shrunk

T = TypeVar("T")


def glimpse_of(luma: NDArray[Any]) -> Pixels:
    """About 65,000 of the pixels of an 8-bit or 10-bit plane, whatever its size."""
    pitch = max(2, round(sqrt(luma.size) / p.GLIMPSE_ROWS))
    rows = luma[::pitch]
    some = cv2.resize(rows, (max(1, 2 * luma.shape[1] // pitch), len(rows)), interpolation=cv2.INTER_NEAREST)
    return cast(Pixels, some if some.itemsize == 1 else cv2.convertScaleAbs(some, alpha=1 / 4))


@dataclass
class _Departure:
    """A large change where all was still. It is a glitch if it is undone in time."""

    began_us: int
    before: Pixels
    stirred_us: NDArray[np.int64]
    """When each cell had last been in motion, before this."""
    calm: NDArray[np.bool_]
    first: Pixels
    """How far each calm cell is from `before` in the first frame."""
    shown_us: int
    shown: Pixels
    apart: Pixels
    """The same in the clearest frame, which is `shown`."""
    back_us: int | None = None
    exactly: bool = False
    """Whether it came back with nothing changed."""

    @property
    def due_us(self) -> int:
        return self.began_us + p.GLITCH_US if self.back_us is None else self.back_us + p.BACK_US


class GlitchFinder:
    """Each call returns the glitches that have become known."""

    def __init__(self) -> None:
        self._last: Pixels = np.empty((0, 0), np.uint8)
        self._last_us = 0
        self._size = Size(0, 0)
        self._stirred_us: NDArray[np.int64] = np.empty((0, 0), np.int64)
        self._departures: list[_Departure] = []
        self._recent: deque[Moment] = deque(maxlen=4 * p.REPEATS)

    @property
    def undecided_us(self) -> list[int]:
        """When each thing that may yet be a glitch began, and when it was back."""
        return [at_us for one in self._departures for at_us in (one.began_us, one.back_us) if at_us is not None]

    def see(self, glimpse: Pixels, size: Size, at_us: int) -> list[Moment]:
        """Take the `glimpse_of` a frame of this size."""
        continues = (size, glimpse.shape) == (self._size, self._last.shape)
        found = self.idle(at_us if continues else None)
        if not continues:
            self._size, self._stirred_us = size, np.full(_apart(glimpse, glimpse).shape, at_us - p.CALM_US)
        elif cv2.norm(glimpse, self._last, cv2.NORM_INF) > p.GLITCH_STEP:
            self._follow(glimpse, at_us)
        self._last, self._last_us = glimpse, at_us
        return found

    def idle(self, at_us: int | None) -> list[Moment]:
        """Say that the last frame is still current; with None, that no more will come."""
        found = []
        while self._departures and (at_us is None or at_us >= self._departures[0].due_us):
            one = self._departures.pop(0)
            if (back_us := one.back_us) is not None and (glitch := self._glitch_of(one, back_us)):
                found.append(glitch)
                # Go on as if it had not been.
                self._departures = [other for other in self._departures if other.began_us > back_us]
                self._stirred_us = np.where(one.calm & (self._stirred_us <= back_us), one.stirred_us, self._stirred_us)
        return found

    def _follow(self, glimpse: Pixels, at_us: int) -> None:
        step = _apart(glimpse, self._last)
        if not step.any():
            return
        self._departures = [one for one in self._departures if self._goes_on(one, glimpse, at_us)]
        calm_us = min(p.CALM_US, max(p.LEAST_CALM_US, p.CALM_FRAMES * (at_us - self._last_us)))
        calm = self._stirred_us <= at_us - calm_us
        apart = step * calm
        if len(self._departures) < p.MOST_DEPARTURES and self._largest(apart):
            self._departures.append(
                _Departure(at_us, self._last, self._stirred_us.copy(), calm, apart, at_us, glimpse, apart)
            )
        for cells in clusters(step > 0, p.GLITCH_REACH):
            self._stirred_us[cells.slices] = at_us

    def _goes_on(self, one: _Departure, glimpse: Pixels, at_us: int) -> bool:
        """Note how the departure stands in a new frame, and say whether it may still be a glitch."""
        apart = _apart(glimpse, one.before) * one.calm
        mass, most = _mass(apart), _mass(one.apart)
        slight = mass < p.SLIGHT_SHARE * most
        if slight and self._is_undone(one.apart, apart) and self._is_undone(one.first, apart):
            if one.back_us is None:
                one.back_us, one.exactly = at_us, mass <= p.EXACT_SHARE * most
        elif one.back_us is not None:
            # Lines that look alike pass through their old places as they scroll. A flicker only repeats itself.
            return slight or (one.exactly and self._is_undone(one.apart, _apart(glimpse, one.shown) * one.calm))
        elif mass > p.OUTGROWN * most:  # That is a departure of its own.
            return False
        elif mass > (1 + p.LEFT_SHARE) * most:
            one.shown_us, one.shown, one.apart = at_us, glimpse, apart
        return True

    def _is_undone(self, apart: Pixels, left: Pixels) -> bool:
        """Whether little is left in and around the departure. What has only moved on is still near."""
        cells = self._largest(apart)
        return bool(cells and _mass(left[_around(cells, left).slices]) <= p.LEFT_SHARE * _mass(apart[cells.slices]))

    def _largest(self, apart: Pixels) -> Box | None:
        """The largest group of changed cells, if that is large enough for a glitch."""
        if cv2.countNonZero(apart) < p.GLITCH_CELLS:
            return None
        cells = max(clusters(apart > 0, p.GLITCH_REACH), key=lambda cells: _mass(apart[cells.slices]))
        enough = cv2.countNonZero(apart[cells.slices]) >= p.GLITCH_CELLS
        return cells if enough and max(self._pixels_of(cells).size) > p.GLITCH_SIDE else None

    def _glitch_of(self, one: _Departure, back_us: int) -> Moment | None:
        largest = self._largest(one.apart)
        assert largest
        count = cv2.countNonZero(one.apart[largest.slices])
        if not _stands_out(one, largest):
            return None
        # Small changes elsewhere, such as a letter typed meanwhile, are no part of it.
        groups = clusters(one.apart > 0, p.GLITCH_REACH)
        parts = [cells for cells in groups if cv2.countNonZero(one.apart[cells.slices]) >= p.GLITCH_CELLS]
        box = self._pixels_of(reduce(Box.union, parts)).padded(p.CELL // 2).overlap(self._size.box)
        glitch = Moment(
            0, "glitch", one.began_us, back_us, one.shown_us, box, self._size, min(1, count / p.CLEAR_GLITCH)
        )
        repeats = sum(
            one.began_us - old.began_us < p.REPEATS_US and box.overlap(old.box).area > 0 for old in self._recent
        )
        self._recent.append(glitch)
        return glitch if repeats < p.REPEATS else None

    def _pixels_of(self, cells: Box) -> Box:
        return cells.mapped(Size(*self._stirred_us.shape[::-1]).box, self._size.box)


class GlitchFilter(Generic[T]):
    """Passes on frames with their times, but in place of a glitch's frames the glitch, so that it is told only once.

    After a large change to a still picture, frames wait until it has come back or has had the time to.
    """

    def __init__(self) -> None:
        self._finder = GlitchFinder()
        self._held: list[tuple[T, int]] = []

    @property
    def held_us(self) -> int | None:
        """The time of the first frame that waits."""
        return self._held[0][1] if self._held else None

    def see(self, frame: T, glimpse: Pixels, size: Size, at_us: int) -> list[tuple[T, int] | Moment]:
        ready = self._ready(self._finder.see(glimpse, size, at_us))
        skipped = len(self._held) > 1 and at_us - self._held[-2][1] < p.SAMPLE_US
        if skipped and self._held[-1][1] not in self._finder.undecided_us:  # Frames are large.
            self._held.pop()
        self._held.append((frame, at_us))
        return ready + self._ready([])

    def idle(self, at_us: int | None) -> list[tuple[T, int] | Moment]:
        return self._ready(self._finder.idle(at_us))

    def _ready(self, glitches: list[Moment]) -> list[tuple[T, int] | Moment]:
        for glitch in glitches:
            self._held = [held for held in self._held if not glitch.lasts_through(held[1])]
        until_us = min(self._finder.undecided_us, default=inf)
        ready = [held for held in self._held if held[1] < until_us]
        del self._held[: len(ready)]
        return [*glitches, *ready]


def _stands_out(one: _Departure, cells: Box) -> bool:
    """Whether it is more than a highlight, a tooltip, or the fringe of something in motion."""
    apart = one.apart[cells.slices]
    count = cv2.countNonZero(apart)
    if count >= max(p.WIDE_GLITCH * one.apart.size, p.VEILED_SHARE * np.count_nonzero(one.calm)):
        return True
    clear = apart > p.CLEAR_STEP
    busy = np.count_nonzero(~one.calm[_around(cells, one.apart).slices])
    if busy > p.BUSY_SHARE * count:
        # What moves also crosses blank places, so only still detail that went and came back counts.
        clear &= _apart(one.before, np.roll(one.before, 1, axis=1))[cells.slices] > p.CLEAR_STEP
        return bool(np.count_nonzero(clear) >= p.CLEAR_GLITCH and count >= p.WIDE_GLITCH * one.apart.size)
    if count >= p.WIDE_GLITCH * one.apart.size:
        return True
    if cells.size.height <= p.BAND_HEIGHT and (busy or (one.back_us or 0) - one.began_us > p.BAND_US):
        return False
    return bool(not busy or np.count_nonzero(clear) >= p.GLITCH_CELLS) and not _only_recoloured(one, cells)


def _only_recoloured(one: _Departure, cells: Box) -> bool:
    """Whether its detail has stayed in place, as the text of a highlighted row does."""
    width, height = p.GLIMPSE_CELL
    within = Box(cells.x0 * width, cells.y0 * height, cells.x1 * width, cells.y1 * height).slices
    before, shown = (abs(np.diff(glimpse[within].astype(np.float32))) for glimpse in (one.before, one.shown))
    return bool((before * shown).sum() > p.SAME_DETAIL * cv2.norm(before) * cv2.norm(shown))


def _apart(one: Pixels, other: Pixels) -> Pixels:
    """The mean difference in each cell, or 0 where that may be noise."""
    width, height = p.GLIMPSE_CELL
    means = shrunk(
        cast(Pixels, cv2.absdiff(one, other)), Size(max(1, one.shape[1] // width), max(1, len(one) // height))
    )
    return cast(Pixels, cv2.threshold(means, p.GLITCH_STEP, 0, cv2.THRESH_TOZERO)[1])


def _mass(apart: Pixels) -> float:
    return cv2.sumElems(apart)[0]


def _around(cells: Box, grid: Pixels) -> Box:
    return cells.padded(max(p.GLITCH_REACH.width, min(cells.size))).overlap(Size(*grid.shape[::-1]).box)
