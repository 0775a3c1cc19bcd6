"""Comparing a frame with the one before: where it differs beyond noise, and whether it has scrolled."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from oriel.base.geometry import Box, Size
from oriel.change import params as p
from oriel.change.damage import Damage
from oriel.picture.planes import Picture, Pixels, shrunk

_THUMB_ROWS = 4, 8, 8  # A thumb is made of one row in so many of each plane.


@dataclass(frozen=True, eq=False)
class Sample:
    """A frame that change detection looks at."""

    picture: Picture
    at_us: int
    known_thumb: Pixels | None = None

    @cached_property
    def thumb(self) -> Pixels:
        """Y, Cb and Cr with one pixel for each cell."""
        return Thumbs(self.picture).thumb() if self.known_thumb is None else self.known_thumb


class Thumbs:
    """Makes the thumbs of a run of frames, shrinking only what has changed."""

    def __init__(self, first: Picture) -> None:
        self._grid = grid_of(first.size)
        shapes = [plane[::step].shape for plane, step in zip(first.planes, _THUMB_ROWS, strict=True)]
        self._blocks = [_block_of(Size(width, height), self._grid) for height, width in shapes]
        self._halved = [
            np.empty((height // block.height, width // block.width), np.uint8)
            for (height, width), block in zip(shapes, self._blocks, strict=True)
        ]
        self.redraw(first, (first.size.box,))

    def redraw(self, picture: Picture, damage: Damage) -> None:
        for plane, step, block, halved in zip(picture.planes, _THUMB_ROWS, self._blocks, self._halved, strict=True):
            scale = 1 if plane.shape == picture.y.shape else 2
            width, height = block
            across, down = scale * width, scale * step * height
            for box in damage:
                x0, y0 = box.x0 // across, box.y0 // down
                x1, y1 = min(halved.shape[1], -(-box.x1 // across)), min(len(halved), -(-box.y1 // down))
                if x0 < x1 and y0 < y1:
                    rows = plane[y0 * height * step : y1 * height * step : step, x0 * width : x1 * width]
                    halved[y0:y1, x0:x1] = shrunk(rows, Size(x1 - x0, y1 - y0))

    def thumb(self) -> Pixels:
        return cast(Pixels, cv2.merge([cv2.resize(halved, self._grid) for halved in self._halved]))


def _block_of(plane: Size, grid: Size) -> Size:
    """The pixels that `shrunk` averages by halving. Each block depends on no other."""
    across = down = 1
    while plane.width // across >= 2 * grid.width:
        across *= 2
        if plane.height // down >= max(2, 2 * grid.height - 1):
            down *= 2
    return Size(across, down)


def grid_of(size: Size) -> Size:
    return Size(-(-size.width // p.CELL), -(-size.height // p.CELL))


def cells_of(box: Box) -> Box:
    """The cells that a box of pixels touches."""
    return Box(box.x0 // p.CELL, box.y0 // p.CELL, -(-box.x1 // p.CELL), -(-box.y1 // p.CELL))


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
        self.step = p.EXACT_STEP if exact else p.LOSSY_STEP

    def compare(self, sample: Sample, damage: Damage) -> Difference:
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
        groups = clusters(cells, p.CHANGE_REACH)
        if len(groups) > p.MAX_BOXES:
            groups = clusters(cells, Size(max(cells.shape) // 8, max(cells.shape) // 8))
        boxes = (_pixels_of(group, sample.picture.size) for group in groups)
        return Difference(cells, [self._tightened(box, last.picture, sample.picture) for box in boxes], dirty)

    def _shaded_cells(self, sample: Sample, elapsed_us: int, changed: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Cells whose mean has left what it lately was: faint or gradual changes, which no one pixel gives away."""
        shaded = contrast(sample.thumb, cv2.convertScaleAbs(self._shades)) > p.SHADE_STEP
        cv2.accumulateWeighted(sample.thumb, self._shades, min(1, elapsed_us / p.DRIFT_US))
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
    return box.size.width <= p.SMALL_CHANGE.width and box.size.height <= p.SMALL_CHANGE.height


def _pixels_of(cells: Box, size: Size) -> Box:
    return Box(*(p.CELL * edge for edge in cells)).overlap(size.box)


def _exact_cells(before: Picture, after: Picture, damage: Damage) -> NDArray[np.bool_]:
    cells = np.zeros(grid_of(after.size)[::-1], np.bool_)
    for within in map(cells_of, damage):
        box = _pixels_of(within, after.size)
        side = p.CELL // 2 if after.subsampled else p.CELL
        for one, other, cell in zip(before.crop(box).planes, after.crop(box).planes, (p.CELL, side, side), strict=True):
            cells[within.slices] |= _peaks(one, other, Size(cell, cell)) > p.EXACT_STEP
    return cells


def _lossy_cells(before: Picture, after: Picture) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """The cells that changed, and those that may have. Every fourth row crosses any letter."""
    peaks = _peaks(before.y[::4], after.y[::4], Size(p.CELL, p.CELL // 4))
    some = peaks[::4, ::4].ravel()
    noise = min(254, p.NOISE_HEADROOM * int(np.partition(some, some.size // 2)[some.size // 2]))
    cells = peaks > max(p.LOSSY_STEP, noise)
    side, step = p.CELL // 2 if after.subsampled else p.CELL, max(p.LOSSY_CHROMA_STEP, noise)
    rows = slice(None, None, side // 2)
    for one, other in ((before.cb[rows], after.cb[rows]), (before.cr[rows], after.cr[rows])):
        if cv2.norm(one, other, cv2.NORM_INF) > step:
            cells |= _peaks(one, other, Size(side, 2)) > step
    return cells, peaks > p.FAINT_STEP


def _peaks(one: Pixels, other: Pixels, cell: Size) -> Pixels:
    """The greatest difference in each cell."""
    apart = cv2.absdiff(one, other)
    whole = len(apart) // cell.height * cell.height
    rows = apart[:whole].reshape(-1, cell.height, apart.shape[1]).max(axis=1)
    if whole < len(apart):
        rows = np.vstack([rows, apart[whole:].max(axis=0)])
    return cast(Pixels, cv2.dilate(rows, np.ones((1, cell.width), np.uint8), anchor=(0, 0))[:, :: cell.width])


def scroll_between(before: Picture, after: Picture, box: Box) -> int:
    """How many pixels the content of `box` has moved down, or 0 if it has not scrolled."""
    parts = [box]
    if box.size.width >= p.TWO_PANES:
        middle = (box.x0 + box.x1) // 2
        parts += [box._replace(x1=middle), box._replace(x0=middle)]
    return next(filter(None, (_vote(before, after, part) for part in parts)), 0)


def _vote(before: Picture, after: Picture, box: Box) -> int:
    """A few detailed rows each find their closest match in the frame before."""
    if box.size.height < p.SCROLL_HEIGHT or box.size.width < p.SCROLL_COLUMNS:
        return 0
    old, new = (cv2.resize(picture.y[box.slices], (p.SCROLL_COLUMNS, box.size.height)) for picture in (before, after))
    detail = np.minimum(cv2.absdiff(new[:, 1:], new[:, :-1]).sum(axis=1), cv2.absdiff(new, old).sum(axis=1))
    band = len(new) // p.SCROLL_VOTERS
    rows = detail[: band * p.SCROLL_VOTERS].reshape(p.SCROLL_VOTERS, band).argmax(axis=1) + band * np.arange(
        p.SCROLL_VOTERS
    )
    matches = cv2.BFMatcher(cv2.NORM_L1).match(new[rows], old)
    votes = [row - match.trainIdx for row, match in zip(rows, matches, strict=True) if match.distance < detail[row] / 2]
    winner = max(votes, key=votes.count, default=0)
    return int(winner) if sum(abs(vote - winner) <= 1 for vote in votes) >= p.SCROLL_QUORUM else 0
