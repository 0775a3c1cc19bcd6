"""Small changes that are not news: carets, the pointer, and whatever ticks regularly."""

from dataclasses import dataclass
from itertools import permutations

import cv2
import numpy as np
from numpy.typing import NDArray

from oriel.base.geometry import Box, Size
from oriel.change import params as p
from oriel.change.diff import Sample, clusters, is_small, share_inside
from oriel.picture.planes import Picture, Pixels


@dataclass(frozen=True)
class _Shape:
    luma: Pixels
    mask: NDArray[np.bool_]

    def find(self, picture: Picture, around: Box) -> Box | None:
        size = Size(*self.luma.shape[::-1])
        around = around.padded(p.POINTER_MARGIN).overlap(picture.size.box)
        if around.size.width < size.width or around.size.height < size.height:
            return None
        errors = cv2.matchTemplate(picture.y[around.slices], self.luma, cv2.TM_SQDIFF, mask=self.mask.view(np.uint8))
        x, y = cv2.minMaxLoc(errors)[2]
        place = Box.at(around.x0 + x, around.y0 + y, size)
        same = cv2.absdiff(picture.y[place.slices], self.luma)[self.mask] <= p.POINTER_STEP
        return place if same.mean() >= p.POINTER_SHARE else None


class Pointer:
    def __init__(self, step: int) -> None:
        self._step = step
        self._shapes: list[_Shape] = []
        self.place: Box | None = None
        """Where it moved to in the last frame, if it did."""

    def without(self, boxes: list[Box], before: Picture, after: Picture) -> list[Box]:
        """The boxes, less the one or two in which the pointer has only moved."""
        self.place = None
        sized = [box for box in boxes if min(box.size) >= p.POINTER_SIDES[0] and box.area >= p.POINTER_PIXELS]
        if not 0 < len(sized) <= p.POINTER_BOXES:
            return boxes
        for shape in self._shapes:
            if moved := self._moved(shape, sized, before, after):
                return [box for box in boxes if box not in moved]
        for shape in self._jumps(sized, before, after):
            if moved := self._moved(shape, sized, before, after):
                self._shapes = [shape, *self._shapes][: p.POINTER_SHAPES]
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
                changed[place.padded(p.POINTER_MARGIN).overlap(box).moved(-box.x0, -box.y0).slices] = False
            if (box.overlap(left).area or box.overlap(reached).area) and not changed.any():
                explained.append(box)
        self.place = reached if explained else None
        return explained

    def _jumps(self, boxes: list[Box], before: Picture, after: Picture) -> list[_Shape]:
        """Shapes that stand out in one patch of change before, and in another of the same size after."""
        patches = [
            patch.moved(box.x0, box.y0)
            for box in boxes
            for patch in clusters(self._changed(before, after, box), Size(p.POINTER_MARGIN, p.POINTER_MARGIN))
            if all(side in p.POINTER_SIDES for side in patch.size)
        ]
        shapes = []
        for left, reached in permutations(patches[: p.POINTER_BOXES], 2):
            if all(abs(one - other) <= p.POINTER_MARGIN for one, other in zip(left.size, reached.size, strict=True)):
                luma = after.y[reached.slices].copy()
                shape = _Shape(luma, cv2.absdiff(luma, before.y[reached.slices]) > max(self._step, p.POINTER_STEP))
                if (
                    shape.mask.sum() >= p.POINTER_PIXELS
                    and shape.find(before, left)
                    and _pointer_like(shape, after, reached)
                ):
                    shapes.append(shape)
        return shapes

    def _changed(self, before: Picture, after: Picture, box: Box) -> NDArray[np.bool_]:
        return np.asarray(cv2.absdiff(before.y[box.slices], after.y[box.slices]) > self._step)


def _pointer_like(shape: _Shape, picture: Picture, place: Box) -> bool:
    """Not the background that a pointer uncovers, a game's coloured piece, or the round dot of a radio button."""
    stands_out = (
        abs(shape.luma[shape.mask].astype(np.int16) - level_around(picture, place)) > p.POINTER_STEP
    ).mean() > 0.5
    chroma = (abs(plane[shape.mask].astype(np.int16) - 128) for plane in picture.crop(place).rendered().planes[1:])
    round_ = place.size.width > 0.8 * place.size.height and (shape.mask == shape.mask[::-1, ::-1]).mean() > 0.9
    return bool(stands_out and not round_ and all(np.median(plane) < p.GREY_STEP for plane in chroma))


def level_around(picture: Picture, box: Box) -> int:
    around = picture.y[box.padded(2).overlap(picture.size.box).slices]
    return int(np.sort(np.concatenate([around[0], around[-1]]))[around.shape[1]])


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
        self.pointer = Pointer(step)
        self._spots: list[_Spot] = []

    @property
    def due_us(self) -> int | None:
        return min((spot.last_us + p.BLINK_US for spot in self._spots if spot.doubted), default=None)

    def news(self, boxes: list[Box], before: Sample, after: Sample) -> list[Box]:
        """The boxes that are no fidget."""
        small = self.pointer.without([box for box in boxes if is_small(box)], before.picture, after.picture)
        return [box for box in boxes if not is_small(box) or (box in small and not self._is_noise(box, before, after))]

    def overdue(self, at_us: int) -> list[Box]:
        """Bars that did not blink, and so were characters such as `l` or `|`."""
        late = [spot for spot in self._spots if spot.doubted and at_us >= spot.last_us + p.BLINK_US]
        for spot in late:
            spot.doubted = False
        return [spot.box for spot in late]

    def _is_noise(self, box: Box, before: Sample, after: Sample) -> bool:
        bar = _is_bar(box, before, after, self._step)
        spot = self._spot_at(box, after.at_us, bar)
        if spot is None:
            self._spots = [*self._spots[1 - p.MAX_RHYTHMS :], _Spot(box, after.at_us, doubted=bar)]
            return bar
        interval_us = after.at_us - spot.last_us
        on_beat = abs(interval_us - spot.interval_us) <= p.BEAT_SLACK_US
        spot.last_us, spot.interval_us = after.at_us, interval_us
        if bar and (spot.doubted or spot.blinks):
            spot.doubted, spot.blinks = False, True
            return True
        if on_beat and spot.beats >= p.BEATS and share_inside(spot.box, box) > 0.7:
            return True  # A carry: more digits turn over than usual.
        # Typing is regular too, but it moves on, while a clock or a spinner keeps to its place.
        spot.beats = spot.beats + 1 if on_beat and share_inside(box, spot.box.padded(1)) > 0.7 else 0
        spot.box = spot.box.union(box) if is_small(spot.box.union(box)) and on_beat else box
        spot.doubted = spot.blinks = False
        return spot.beats >= p.BEATS

    def _spot_at(self, box: Box, at_us: int, bar: bool) -> _Spot | None:
        x0, y0, x1, y1 = box.padded(2)
        for spot in reversed(self._spots):
            left, top, right, bottom = spot.box
            if left >= x1 or top >= y1 or right <= x0 or bottom <= y0 or at_us - spot.last_us > p.RHYTHM_US:
                continue
            if not bar or spot.beats or ((spot.doubted or spot.blinks) and share_inside(box, spot.box) > 0.5):
                self._spots.remove(spot)
                self._spots.append(spot)
                return spot
        return None


def _is_bar(box: Box, before: Sample, after: Sample, step: int) -> bool:
    """Whether a solid upright rectangle came or went."""
    width, height = box.size
    if height not in p.CARET_HEIGHTS or width > 0.65 * height:
        return False
    for sample in (before, after):
        darkest, lightest = cv2.minMaxLoc(sample.picture.y[box.slices])[:2]
        if lightest - darkest <= step < abs(darkest - level_around(sample.picture, box)):
            return True
    return False
