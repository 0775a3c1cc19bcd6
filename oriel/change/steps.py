"""Which frames of a short stretch differ from the one before, and where. Noise, carets and the pointer do not count."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from oriel.base.geometry import Box, Size
from oriel.change import params as p
from oriel.change.diff import clusters, contrast, is_small, share_inside
from oriel.change.noise import Pointer, level_around
from oriel.picture.planes import Picture, Pixels

Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Blocked:
    """A picture, and the mean of each of its blocks."""

    picture: Picture

    @cached_property
    def means(self) -> Pixels:
        y, cb, cr = self.picture.planes
        side = p.BLOCK // 2 if self.picture.subsampled else p.BLOCK
        return cast(Pixels, cv2.merge([_means(y, p.BLOCK), _means(cb, side), _means(cr, side)]))


@dataclass(frozen=True)
class Place:
    """Where two pictures differ."""

    box: Box
    sharp: Box | None
    """Around the pixels that differ by much, as where edges moved."""


@dataclass(frozen=True, eq=False)
class Step:
    """A frame that differs from the last that did."""

    number: int
    """Among all the frames of the stretch."""
    at_us: int
    places: list[Place]
    before: Pixels
    after: Pixels
    """The means of blocks."""
    crept: bool = False
    """It came about over several frames, none of which differs enough by itself."""


def blocks_of(box: Box) -> Box:
    return Box(box.x0 // p.BLOCK, box.y0 // p.BLOCK, -(-box.x1 // p.BLOCK), -(-box.y1 // p.BLOCK))


def around(boxes: list[Box]) -> Box:
    return reduce(Box.union, boxes)


def places_between(before: Blocked, after: Blocked, slack: float = 1) -> list[Place]:
    """Where two pictures of one size differ by more than a codec or a sensor makes them, times `slack`."""
    luma = cast(Pixels, cv2.absdiff(before.picture.y, after.picture.y))
    noise = _noise(luma)
    sharp = luma > max(round(slack * p.LOSSY_STEP), noise)
    apart = contrast(before.means, after.means)
    step = max(round(slack * p.BLOCK_STEP), noise // p.BLOCK)
    marked = (apart > step) | _faded(before.means, after.means, step * p.WIDE_STEP // p.BLOCK_STEP)
    if sharp.any():
        marked |= _means(sharp.view(np.uint8) * np.uint8(255), p.BLOCK) > 255 // p.BLOCK**2 + 1  # Two pixels or more.
    groups = clusters(marked, p.PLACE_REACH)
    if len(groups) > p.MOST_PLACES:
        groups = clusters(marked, Size(max(marked.shape) // 8, max(marked.shape) // 8))
    whole = after.picture.size.box
    return [_tightened(Box(*(p.BLOCK * edge for edge in group)), whole, luma, sharp) for group in groups]


def _tightened(blocks: Box, whole: Box, luma: Pixels, sharp: Mask) -> Place:
    """To the pixel, unless a change of colour or shade reaches further than the luma that moved with it."""
    near = blocks.padded(2).overlap(whole)
    edges, box = bounds(sharp[near.slices], near), blocks.overlap(whole)
    for tight in (edges, bounds(luma[near.slices] > p.FAINT_STEP, near)):
        if tight and share_inside(box, tight.padded(2 * p.BLOCK)) == 1:
            return Place(tight, edges)
    return Place(box, edges)


def bounds(mask: Mask, within: Box) -> Box | None:
    """Around what is set in a mask of this box."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return Box.at(within.x0 + x, within.y0 + y, Size(width, height)) if width else None


def _noise(luma: Pixels) -> int:
    """The most that grain moves a pixel, going by the quieter parts of the frame. A screen has none."""
    some = luma[:: p.BLOCK // 2, :: p.BLOCK // 2]
    height, width = (side // 4 * 4 for side in some.shape)
    if not height or not width:
        return 0
    cells = some[:height, :width].reshape(height // 4, 4, width // 4, 4)[::2, :, ::2].astype(np.int16)
    spreads = cells.max(axis=(1, 3)) - cells.min(axis=(1, 3))
    return min(2 * p.LOSSY_STEP, 2 * p.NOISE_HEADROOM * int(np.percentile(spreads, 20)))


def _faded(before: Pixels, after: Pixels, step: int) -> Mask:
    """Blocks in a patch that has shifted all one way."""
    kernel, faded = np.ones(p.FADE_PATCH[::-1], np.uint8), np.zeros(before.shape[:2], np.bool_)
    for one, other in ((before, after), (after, before)):
        for channel in cv2.split(cv2.subtract(one, other)):
            faded |= cv2.morphologyEx((channel > step).view(np.uint8), cv2.MORPH_OPEN, kernel) > 0
    return faded


def _means(plane: Pixels, side: int) -> Pixels:
    if len(plane) % side or plane.shape[1] % side:
        plane = cast(
            Pixels, cv2.copyMakeBorder(plane, 0, -len(plane) % side, 0, -plane.shape[1] % side, cv2.BORDER_REPLICATE)
        )
    while side > 1:  # Halving is OpenCV's fast case.
        plane, side = cast(Pixels, cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)), side // 2
    return plane


@dataclass
class _Found:
    step: Step
    pointed: list[Place] = field(default_factory=list)
    """Those of its places in which only the pointer moved."""


class StepFinder:
    """Is shown each frame of a stretch in turn. All have the first one's size."""

    def __init__(self, first: Picture, region: Box) -> None:
        self._region = region
        self._last = self._previous = self._rest = Blocked(first)
        self._pointer = Pointer(p.LOSSY_STEP)
        self._found: list[_Found] = []
        self._count = 0

    def see(self, picture: Picture, at_us: int, *, is_key: bool) -> bool:
        """Whether it may be a step. Frames are compared with the last that was, so a slow fade adds up."""
        self._count += 1
        now, last, previous = Blocked(picture), self._last, self._previous
        if not any(map(partial(cv2.norm, normType=cv2.NORM_INF), picture.planes, previous.picture.planes)):
            return False
        self._previous = now
        found = places_between(last, now, p.KEYFRAME_SLACK if is_key else 1)
        places = [place for place in found if place.box.overlap(self._region).area]
        places = places or self._fading(now)
        if places or is_key:
            self._last = now
        if not (places := [place for place in places if not is_caret(place.box, last.picture, picture)]):
            return False
        crept = previous is not last and 2 * _distance(previous, now, places) < _distance(last, now, places)
        step = Step(self._count, at_us, places, last.means, now.means, crept)
        self._found.append(_Found(step, self._pointed(places, last, now)))
        return True

    def _fading(self, now: Blocked) -> list[Place]:
        """The places of the last step that go on shifting its way, as in the faint end of an eased fade."""
        if not self._found or self._count - (step := self._found[-1].step).number > p.FADE_FRAMES:
            return []
        return [
            Place(place.box, None)
            for place in step.places
            if not is_small(place.box)
            and abs(shade := _shading(self._last.means, now.means, place.box)) >= p.FADE_STEP
            and shade * _shading(step.before, step.after, place.box) > 0
        ]

    def _pointed(self, places: list[Place], last: Blocked, now: Blocked) -> list[Place]:
        small = [place.box for place in places if may_be_pointer(place.box)]
        left = self._pointer.without(small, last.picture, now.picture)
        if len(small) < len(places):
            self._rest = now
        elif left and self._rest is not last and all(map(_is_pointer_sized, left)):
            # Its shape is learned from a jump, and one that creeps makes that only over several frames.
            since = [place.box for place in places_between(self._rest, now) if may_be_pointer(place.box)]
            self._pointer.without(since, self._rest.picture, now.picture)
            left = self._pointer.without(small, last.picture, now.picture)
        return [place for place in places if place.box in small and place.box not in left]

    def steps(self) -> list[Step]:
        """Less the pointer's whole trail, though it was not known at each frame."""
        for order in (self._found, self._found[::-1]):
            trail: list[Place] = []
            for found in order:
                found.pointed += [
                    place
                    for place in found.step.places
                    if _is_pointer_sized(place.box) and any(place.box.overlap(one.box).area for one in trail)
                ]
                trail = [*found.pointed, *trail][: p.POINTER_BOXES]
        steps = []
        for found in self._found:
            if places := [self._clipped(place) for place in found.step.places if place not in found.pointed]:
                steps.append(replace(found.step, places=places))
        return steps

    def _clipped(self, place: Place) -> Place:
        sharp = place.sharp.overlap(self._region) if place.sharp else None
        return Place(place.box.overlap(self._region), sharp if sharp and sharp.area else None)


def _distance(one: Blocked, other: Blocked, places: list[Place]) -> float:
    blocks = blocks_of(around([place.box for place in places])).slices
    return cv2.norm(one.means[blocks], other.means[blocks], cv2.NORM_L1)


def _shading(before: Pixels, after: Pixels, box: Box) -> float:
    """By how much a box has become lighter."""
    blocks = blocks_of(box).slices
    return cv2.mean(after[blocks])[0] - cv2.mean(before[blocks])[0]


def may_be_pointer(box: Box) -> bool:
    """Where it was and where it is make one place, if they are close."""
    return max(box.size) <= 2 * p.POINTER_SIDES[-1] + p.BLOCK * p.PLACE_REACH.width


def _is_pointer_sized(box: Box) -> bool:
    return max(box.size) <= p.POINTER_SIDES[-1]


def is_caret(box: Box, before: Picture, after: Picture) -> bool:
    """Whether a thin upright bar came or went, or a solid block of one character."""
    width, height = box.size
    if height not in p.CARET_HEIGHTS or width > 0.65 * height:
        return False
    for picture in (before, after):
        ink = cv2.absdiff(picture.y[box.slices], np.full((height, width), level_around(picture, box), np.uint8))
        if (ink > p.LOSSY_STEP).mean() > 0.9:
            return True
    return False
