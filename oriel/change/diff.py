"""Comparing a frame with the one before: where it differs beyond noise, and whether it has scrolled."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from oriel.base.clock import SECOND_US
from oriel.base.geometry import Box, Size
from oriel.picture.planes import Picture, Pixels, shrunk

CELL = 16
"""The side in pixels of the cells in which change is noted. It is about a character or two."""


@dataclass(frozen=True, eq=False)
class Sample:
    picture: Picture
    at_us: int

    @cached_property
    def thumb(self) -> Pixels:
        """Y, Cb and Cr with one pixel for each cell."""
        grid = grid_of(self.picture.size)
        y, cb, cr = self.picture.planes
        return cast(Pixels, cv2.merge([shrunk(y[::4], grid), shrunk(cb[::8], grid), shrunk(cr[::8], grid)]))


def grid_of(size: Size) -> Size:
    return Size(-(-size.width // CELL), -(-size.height // CELL))


def cells_of(box: Box) -> Box:
    """The cells that a box of pixels touches."""
    return Box(box.x0 // CELL, box.y0 // CELL, -(-box.x1 // CELL), -(-box.y1 // CELL))


def contrast(one: NDArray[Any], other: NDArray[Any]) -> Pixels:
    """How far apart two thumbs are at each cell, in the channel that differs most."""
    y, cb, cr = cv2.split(cv2.absdiff(one, other))
    return cast(Pixels, np.maximum(y, np.maximum(cb, cr)))


def clusters(mask: NDArray[np.bool_], reach: Size) -> list[Box]:
    """Boxes around the groups of set cells, where gaps of up to `reach` cells do not part a group."""
    spread = cv2.copyMakeBorder(mask.view(np.uint8), 0, reach.height, 0, reach.width, cv2.BORDER_CONSTANT, value=0)
    spread = cv2.dilate(spread, np.ones((reach.height + 1, reach.width + 1), np.uint8), anchor=reach)
    outlines, _ = cv2.findContours(spread, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    rectangles = map(cv2.boundingRect, outlines)
    return [Box(x, y, x + width - reach.width, y + height - reach.height) for x, y, width, height in rectangles]


def share_inside(box: Box, other: Box) -> float:
    """How much of `box` lies in `other`, from 0 to 1."""
    return box.overlap(other).area / max(1, box.area)


EXACT_STEP = 6  # Levels. Less is dithering or a soft shadow, and cannot be seen.
LOSSY_STEP = 56  # A keyframe redraws the edges of text by up to about 45 levels; a typed character moves them by 90.
LOSSY_CHROMA_STEP = 28
FAINT_STEP = 14
NOISE_HEADROOM = 2  # Sensor noise peaks at under twice what it does in the median cell.
SHADE_STEP = 10  # In a cell's mean, where noise cancels out.
DRIFT_US = SECOND_US  # Shades that take longer than this to move by `SHADE_STEP` are the light drifting.
REACH = Size(2, 1)  # Cells. Joins the words of a line, and the lines of a paragraph.
SMALL = Size(160, 80)  # Up to this size a change may be a caret, a pointer or a clock, and is measured to the pixel.
MAX_BOXES = 24


@dataclass(frozen=True)
class Difference:
    cells: NDArray[np.bool_]
    boxes: list[Box]
    dirty: Box
    """Holds the boxes, and whatever else moved by a little, as in a step of a fade."""


class Differ:
    """Compares each sample with the last, in a run of frames of one size and layout."""

    def __init__(self, first: Sample, exact: bool) -> None:
        self._exact = exact
        self._last = first
        self._shades = first.thumb.astype(np.float32)
        self.step = EXACT_STEP if exact else LOSSY_STEP

    def compare(self, sample: Sample, damage: Box) -> Difference:
        last, self._last = self._last, sample
        if self._exact:
            cells = touched = _exact_cells(last.picture, sample.picture, damage)
        else:
            cells, touched = _lossy_cells(last.picture, sample.picture)
            cells |= self._shaded_cells(sample, sample.at_us - last.at_us, cells)
        x, y, width, height = cv2.boundingRect((cells | touched).view(np.uint8))
        dirty = _pixels_of(Box.at(x, y, Size(width, height)), sample.picture.size)
        dirty = dirty.padded(4).overlap(sample.picture.size.box) if width else dirty
        if not cells.any():
            return Difference(cells, [], dirty)
        groups = clusters(cells, REACH)
        if len(groups) > MAX_BOXES:
            groups = clusters(cells, Size(max(cells.shape) // 8, max(cells.shape) // 8))
        boxes = (_pixels_of(group, sample.picture.size) for group in groups)
        return Difference(cells, [self._tightened(box, last.picture, sample.picture) for box in boxes], dirty)

    def _shaded_cells(self, sample: Sample, elapsed_us: int, changed: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Cells whose mean has left what it lately was: faint or gradual changes, which no one pixel gives away."""
        shaded = contrast(sample.thumb, cv2.convertScaleAbs(self._shades)) > SHADE_STEP
        cv2.accumulateWeighted(sample.thumb, self._shades, min(1, elapsed_us / DRIFT_US))
        if (moved := shaded | changed).any():
            around = cv2.dilate(moved.view(np.uint8), np.ones((3, 3), np.uint8))
            cv2.accumulateWeighted(sample.thumb, self._shades, 1, around)
        return shaded

    def _tightened(self, box: Box, before: Picture, after: Picture) -> Box:
        if not is_small(box):
            return box
        moved = cv2.absdiff(before.y[box.slices], after.y[box.slices]) > self.step
        x, y, width, height = cv2.boundingRect(moved.view(np.uint8))
        tight = Box.at(box.x0 + x, box.y0 + y, Size(width, height))
        # A change of colour or shade reaches further than the luma that moved with it.
        return tight if width and 2 * cells_of(tight).area >= cells_of(box).area else box


def is_small(box: Box) -> bool:
    return box.size.width <= SMALL.width and box.size.height <= SMALL.height


def _pixels_of(cells: Box, size: Size) -> Box:
    return Box(*(CELL * edge for edge in cells)).overlap(size.box)


def _exact_cells(before: Picture, after: Picture, damage: Box) -> NDArray[np.bool_]:
    cells = np.zeros(grid_of(after.size)[::-1], np.bool_)
    within = cells_of(damage)
    box = _pixels_of(within, after.size)
    side = CELL // 2 if after.subsampled else CELL
    for one, other, cell in zip(before.crop(box).planes, after.crop(box).planes, (CELL, side, side), strict=True):
        cells[within.slices] |= _peaks(one, other, Size(cell, cell)) > EXACT_STEP
    return cells


def _lossy_cells(before: Picture, after: Picture) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """The cells that changed, and those that may have. Every fourth row crosses any letter."""
    peaks = _peaks(before.y[::4], after.y[::4], Size(CELL, CELL // 4))
    some = peaks[::4, ::4].ravel()
    noise = min(254, NOISE_HEADROOM * int(np.partition(some, some.size // 2)[some.size // 2]))
    cells = peaks > max(LOSSY_STEP, noise)
    side, step = CELL // 2 if after.subsampled else CELL, max(LOSSY_CHROMA_STEP, noise)
    rows = slice(None, None, side // 2)
    for one, other in ((before.cb[rows], after.cb[rows]), (before.cr[rows], after.cr[rows])):
        if cv2.norm(one, other, cv2.NORM_INF) > step:
            cells |= _peaks(one, other, Size(side, 2)) > step
    return cells, peaks > FAINT_STEP


def _peaks(one: Pixels, other: Pixels, cell: Size) -> Pixels:
    """The greatest difference in each cell."""
    apart = cv2.absdiff(one, other)
    whole = len(apart) // cell.height * cell.height
    rows = apart[:whole].reshape(-1, cell.height, apart.shape[1]).max(axis=1)
    if whole < len(apart):
        rows = np.vstack([rows, apart[whole:].max(axis=0)])
    return cast(Pixels, cv2.dilate(rows, np.ones((1, cell.width), np.uint8), anchor=(0, 0))[:, :: cell.width])


COLUMNS = 96  # Enough of a row to tell it from the other rows of a page.
VOTERS = 20
QUORUM = 6
MIN_HEIGHT = 64
TWO_PANES = 900  # A box this wide may take in a neighbour that moves in its own way.


def scroll_between(before: Picture, after: Picture, box: Box) -> int:
    """How many pixels the content of `box` has moved down, or 0 if it has not scrolled."""
    parts = [box]
    if box.size.width >= TWO_PANES:
        middle = (box.x0 + box.x1) // 2
        parts += [box._replace(x1=middle), box._replace(x0=middle)]
    return next(filter(None, (_vote(before, after, part) for part in parts)), 0)


def _vote(before: Picture, after: Picture, box: Box) -> int:
    """A few detailed rows each find their closest match in the frame before."""
    if box.size.height < MIN_HEIGHT or box.size.width < COLUMNS:
        return 0
    old, new = (cv2.resize(picture.y[box.slices], (COLUMNS, box.size.height)) for picture in (before, after))
    detail = np.minimum(cv2.absdiff(new[:, 1:], new[:, :-1]).sum(axis=1), cv2.absdiff(new, old).sum(axis=1))
    band = len(new) // VOTERS
    rows = detail[: band * VOTERS].reshape(VOTERS, band).argmax(axis=1) + band * np.arange(VOTERS)
    matches = cv2.BFMatcher(cv2.NORM_L1).match(new[rows], old)
    votes = [row - match.trainIdx for row, match in zip(rows, matches, strict=True) if match.distance < detail[row] / 2]
    winner = max(votes, key=votes.count, default=0)
    return int(winner) if sum(abs(vote - winner) <= 1 for vote in votes) >= QUORUM else 0
