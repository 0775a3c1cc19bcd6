"""Small changes that are not news: carets, the pointer, and whatever ticks regularly."""

from dataclasses import dataclass
from itertools import permutations

import cv2
import numpy as np
from numpy.typing import NDArray

from oriel.base.clock import SECOND_US, to_us
from oriel.base.geometry import Box, Size
from oriel.change.diff import Sample, clusters, is_small, share_inside
from oriel.picture.planes import Picture, Pixels

SIDES = range(5, 73)
MIN_PIXELS = 30
MAX_BOXES = 4
SAME_SHARE = 0.75  # Of a shape's pixels. The rest may be a shadow, or blend with what is under it.
SAME_STEP = 32  # Levels.
GREY_STEP = 20
MARGIN = 4  # Pixels around the learned shape that may be an outline, unseen on the background it was learned on.
MAX_SHAPES = 3  # An arrow, a hand and an I-beam.


@dataclass(frozen=True)
class _Shape:
    luma: Pixels
    mask: NDArray[np.bool_]

    def find(self, picture: Picture, around: Box) -> Box | None:
        size = Size(*self.luma.shape[::-1])
        around = around.padded(MARGIN).overlap(picture.size.box)
        if around.size.width < size.width or around.size.height < size.height:
            return None
        errors = cv2.matchTemplate(picture.y[around.slices], self.luma, cv2.TM_SQDIFF, mask=self.mask.view(np.uint8))
        x, y = cv2.minMaxLoc(errors)[2]
        place = Box.at(around.x0 + x, around.y0 + y, size)
        same = cv2.absdiff(picture.y[place.slices], self.luma)[self.mask] <= SAME_STEP
        return place if same.mean() >= SAME_SHARE else None


class Pointer:
    def __init__(self, step: int) -> None:
        self._step = step
        self._shapes: list[_Shape] = []

    def without(self, boxes: list[Box], before: Picture, after: Picture) -> list[Box]:
        """The boxes, less the one or two in which the pointer has only moved."""
        sized = [box for box in boxes if min(box.size) >= SIDES[0] and box.area >= MIN_PIXELS]
        if not 0 < len(sized) <= MAX_BOXES:
            return boxes
        for shape in self._shapes:
            if moved := self._moved(shape, sized, before, after):
                return [box for box in boxes if box not in moved]
        for shape in self._jumps(sized, before, after):
            if moved := self._moved(shape, sized, before, after):
                self._shapes = [shape, *self._shapes][:MAX_SHAPES]
                return [box for box in boxes if box not in moved]
        return boxes

    def _moved(self, shape: _Shape, boxes: list[Box], before: Picture, after: Picture) -> list[Box]:
        """The boxes in which nothing changed but that `shape` left one place and reached another."""
        left = next(filter(None, (shape.find(before, box) for box in boxes)), None)
        reached = left and next(filter(None, (shape.find(after, box) for box in boxes)), None)
        if not left or not reached or left == reached:
            return []
        explained = []
        for box in boxes:
            changed = self._changed(before, after, box)
            for place in (left, reached):
                changed[place.padded(MARGIN).overlap(box).moved(-box.x0, -box.y0).slices] = False
            if (box.overlap(left).area or box.overlap(reached).area) and not changed.any():
                explained.append(box)
        return explained

    def _jumps(self, boxes: list[Box], before: Picture, after: Picture) -> list[_Shape]:
        """Shapes that stand out in one patch of change before, and in another of the same size after."""
        patches = [
            patch.moved(box.x0, box.y0)
            for box in boxes
            for patch in clusters(self._changed(before, after, box), Size(MARGIN, MARGIN))
            if all(side in SIDES for side in patch.size)
        ]
        shapes = []
        for left, reached in permutations(patches[:MAX_BOXES], 2):
            if all(abs(one - other) <= MARGIN for one, other in zip(left.size, reached.size, strict=True)):
                luma = after.y[reached.slices].copy()
                shape = _Shape(luma, cv2.absdiff(luma, before.y[reached.slices]) > max(self._step, SAME_STEP))
                if shape.mask.sum() >= MIN_PIXELS and shape.find(before, left) and _pointer_like(shape, after, reached):
                    shapes.append(shape)
        return shapes

    def _changed(self, before: Picture, after: Picture, box: Box) -> NDArray[np.bool_]:
        return np.asarray(cv2.absdiff(before.y[box.slices], after.y[box.slices]) > self._step)


def _pointer_like(shape: _Shape, picture: Picture, place: Box) -> bool:
    """Not the background that a pointer uncovers, a game's coloured piece, or the round dot of a radio button."""
    stands_out = (abs(shape.luma[shape.mask].astype(np.int16) - level_around(picture, place)) > SAME_STEP).mean() > 0.5
    chroma = (abs(plane[shape.mask].astype(np.int16) - 128) for plane in picture.crop(place).rendered().planes[1:])
    round_ = place.size.width > 0.8 * place.size.height and (shape.mask == shape.mask[::-1, ::-1]).mean() > 0.9
    return bool(stands_out and not round_ and all(np.median(plane) < GREY_STEP for plane in chroma))


def level_around(picture: Picture, box: Box) -> int:
    around = picture.y[box.padded(2).overlap(picture.size.box).slices]
    return int(np.sort(np.concatenate([around[0], around[-1]]))[around.shape[1]])


BLINK_US = to_us(0.75)  # Carets turn on or off every 0.5 to 0.6 s.
CARET_HEIGHTS = range(10, 65)
BEAT_SLACK_US = to_us(0.13)  # Sampling moves a tick by up to one frame.
BEATS = 2  # Equal intervals in a row that make a rhythm.
FORGET_US = 65 * SECOND_US  # Long enough for a clock without seconds.
MAX_SPOTS = 32


@dataclass
class _Spot:
    """A place where something small has changed."""

    box: Box
    last_us: int
    interval_us: int = 0
    beats: int = 0
    blinks: bool = False
    doubted: bool = False
    """A bar has come or gone here once. It is a caret if it does so again soon, and otherwise news."""


class NoiseFilter:
    def __init__(self, step: int) -> None:
        self._step = step
        self._pointer = Pointer(step)
        self._spots: list[_Spot] = []

    @property
    def due_us(self) -> int | None:
        return min((spot.last_us + BLINK_US for spot in self._spots if spot.doubted), default=None)

    def news(self, boxes: list[Box], before: Sample, after: Sample) -> list[Box]:
        """The boxes that are no fidget."""
        small = self._pointer.without([box for box in boxes if is_small(box)], before.picture, after.picture)
        return [box for box in boxes if not is_small(box) or (box in small and not self._is_noise(box, before, after))]

    def overdue(self, at_us: int) -> list[Box]:
        """Bars that did not blink, and so were characters such as `l` or `|`."""
        late = [spot for spot in self._spots if spot.doubted and at_us >= spot.last_us + BLINK_US]
        for spot in late:
            spot.doubted = False
        return [spot.box for spot in late]

    def _is_noise(self, box: Box, before: Sample, after: Sample) -> bool:
        bar = _is_bar(box, before, after, self._step)
        spot = self._spot_at(box, after.at_us, bar)
        if spot is None:
            self._spots = [*self._spots[1 - MAX_SPOTS :], _Spot(box, after.at_us, doubted=bar)]
            return bar
        interval_us = after.at_us - spot.last_us
        on_beat = abs(interval_us - spot.interval_us) <= BEAT_SLACK_US
        spot.last_us, spot.interval_us = after.at_us, interval_us
        if bar and (spot.doubted or spot.blinks):
            spot.doubted, spot.blinks = False, True
            return True
        if on_beat and spot.beats >= BEATS and share_inside(spot.box, box) > 0.7:
            return True  # A carry: more digits turn over than usual.
        # Typing is regular too, but it moves on, while a clock or a spinner keeps to its place.
        spot.beats = spot.beats + 1 if on_beat and share_inside(box, spot.box.padded(1)) > 0.7 else 0
        spot.box = spot.box.union(box) if is_small(spot.box.union(box)) and on_beat else box
        spot.doubted = spot.blinks = False
        return spot.beats >= BEATS

    def _spot_at(self, box: Box, at_us: int, bar: bool) -> _Spot | None:
        x0, y0, x1, y1 = box.padded(2)
        for spot in reversed(self._spots):
            left, top, right, bottom = spot.box
            if left >= x1 or top >= y1 or right <= x0 or bottom <= y0 or at_us - spot.last_us > FORGET_US:
                continue
            if not bar or spot.beats or ((spot.doubted or spot.blinks) and share_inside(box, spot.box) > 0.5):
                self._spots.remove(spot)
                self._spots.append(spot)
                return spot
        return None


def _is_bar(box: Box, before: Sample, after: Sample, step: int) -> bool:
    """Whether a solid upright rectangle came or went."""
    width, height = box.size
    if height not in CARET_HEIGHTS or width > 0.65 * height:
        return False
    for sample in (before, after):
        darkest, lightest = cv2.minMaxLoc(sample.picture.y[box.slices])[:2]
        if lightest - darkest <= step < abs(darkest - level_around(sample.picture, box)):
            return True
    return False
