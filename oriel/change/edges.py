"""Ink: fine edges that hold still. Text is ink whatever moves behind it, and a playing video is not.

Each cell of a grid keeps its edges as the bits of one integer: 16 columns by 4 rows, taken from every other row of
pixels. Following a whole screen then takes a few array operations on some thousands of integers.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from oriel.base.clock import SECOND_US, to_us
from oriel.base.geometry import Box, Size
from oriel.picture.planes import Picture, shrunk

Bits = NDArray[np.uint64]
Indexes = NDArray[np.intp]

# An edge is found at the first step in luma and lost under the second, so noise cannot make it flicker.
STRONG, WEAK = 44, 22
FINE_AREA = 4_200_000  # Larger frames have larger text, and are read at half size or less.
MIN_EDGES = 4
KEPT_SHARE = 0.72  # Other text in the same place keeps up to about 0.6 of the edges by chance.
STEADY_SHARE = 0.55  # Lower, since the rest of a cell may be a moving background.
COVERED_US = 10 * SECOND_US  # How long ink that has gone is remembered, in case it was only covered.
CROWD = 150  # Cells. As many as this at once are more than a message,
PAGE_CELLS = 600  # and this many are a page, which its scene shows.
SAME_TIME_US = to_us(0.25)  # A fade brings the cells of one message in over a few frames.

# The columns of a cell's history: two times, how many cells shared each, and the moment that told of its going.
BORN, DIED, BORN_WITH, DIED_WITH, MOMENT = range(5)
SCROLLED_IN = -1
"""In place of BORN_WITH, for ink that only moved to where it is."""


@dataclass(frozen=True)
class EdgeCells:
    """Some cells of the grid, in reading order."""

    indexes: Indexes
    ink: Bits
    strokes: NDArray[np.int64]
    history: NDArray[np.int64]

    @classmethod
    def joined(cls, parts: list["EdgeCells"]) -> "EdgeCells":
        columns = zip(*((part.indexes, part.ink, part.strokes, part.history) for part in parts), strict=True)
        cells = cls(*map(np.concatenate, columns))
        return cells[np.argsort(cells.indexes, kind="stable")]

    def __len__(self) -> int:
        return len(self.indexes)

    def __getitem__(self, which: NDArray[Any] | slice) -> "EdgeCells":
        return EdgeCells(self.indexes[which], self.ink[which], self.strokes[which], self.history[which])


@dataclass(frozen=True)
class Turnover:
    """What one step did to the ink."""

    died: EdgeCells
    born: Indexes
    returned: NDArray[np.int64]
    """For each cell whose ink has come back, the moment that reported it gone, or 0."""


class StableEdges:
    def __init__(self, size: Size) -> None:
        self._size = size
        self._scale = 1 if size.area <= FINE_AREA else 2 if size.area <= 4 * FINE_AREA else 4
        self.cell = Size(16 * self._scale, 8 * self._scale)
        self.grid = Size(size.width // self.cell.width, size.height // self.cell.height)
        self._strong, self._weak, self._ink, self._under = (np.zeros(self.grid.area, np.uint64) for _ in range(4))
        self._history, self._under_history = (np.zeros((self.grid.area, 5), np.int64) for _ in range(2))
        self._untried = np.zeros(0, np.intp)
        self._untried_us = 0

    @property
    def waiting(self) -> bool:
        """Whether there are new edges that another step would turn into ink."""
        return bool(len(self._untried))

    def step(self, picture: Picture, dirty: Box, at_us: int) -> Turnover:
        """Move on to a picture that differs from the last only inside `dirty`."""
        cells = self._cells_of(dirty)
        tried, earlier = self._untried, self._strong[self._untried]
        if cells.area:
            strong, weak = self._edges(picture, cells)
            self._plane(self._strong)[cells.slices], self._plane(self._weak)[cells.slices] = strong, weak
        died = self._expire(at_us)
        steady = earlier & self._weak[tried]
        busiest = np.maximum(np.bitwise_count(earlier), np.bitwise_count(self._strong[tried]))
        holds = np.bitwise_count(steady) >= np.maximum(MIN_EDGES, STEADY_SHARE * busiest)
        born, returned = self._confirm(tried[holds], steady[holds], self._untried_us)
        new = np.bitwise_count(self._strong & ~self._ink)
        self._untried = np.flatnonzero((new >= MIN_EDGES) & (new > 2 * np.bitwise_count(self._ink)))
        self._untried_us = at_us
        return Turnover(died, born, returned)

    def standing(self, indexes: Indexes, born_us: int) -> EdgeCells:
        """Those of these cells that still have the ink they got at `born_us`."""
        return self._cells(indexes[(self._ink[indexes] != 0) & (self._history[indexes, BORN] == born_us)])

    def mark_scrolled(self, born: Indexes, before: Picture, box: Box, down: int) -> None:
        """Note which of the cells just born in `box` were `down` pixels higher in `before`."""
        reach = Box(0, down + self.cell.height, self._size.width, self._size.height + down - self.cell.height)
        cells = self._cells_of(box.overlap(reach))
        if cells.area:
            weak = np.zeros_like(self._weak)
            self._plane(weak)[cells.slices] = self._edges(before, cells, down)[1]
            moved = _keeps(self._ink[born], weak[born])
            # New output comes in at the bottom. What comes in at the top is an earlier part of the page.
            self._history[born, BORN_WITH] = np.where(moved, SCROLLED_IN, PAGE_CELLS if down > 0 else (~moved).sum())

    def mark_page(self, born: Indexes) -> None:
        """Note that these cells came with a new scene, however few they are."""
        self._history[born, BORN_WITH] = np.maximum(self._history[born, BORN_WITH], PAGE_CELLS)

    def mark_told(self, died: EdgeCells, number: int) -> None:
        """Remember which moment reported these cells gone."""
        remembered = self._under_history[died.indexes, DIED] == died.history[:, DIED]
        self._under_history[died.indexes[remembered], MOMENT] = number

    def strengths(self, cells: EdgeCells, pictures: list[Picture]) -> list[int]:
        """How steep the edges of these cells are in each picture."""
        which, bits = np.divmod(np.flatnonzero(np.unpackbits(cells.ink.view(np.uint8), bitorder="little")), 64)
        rows, columns = np.divmod(cells.indexes[which], self.grid.width)
        y, x = (8 * rows + 2 * (bits // 16)) * self._scale, (16 * columns + bits % 16) * self._scale
        right = np.minimum(x + 2 * self._scale, self._size.width - 1)
        return [int(picture.y[y, right].sum()) - int(picture.y[y, x].sum()) for picture in pictures]

    def inside(self, indexes: Indexes, box: Box) -> NDArray[np.bool_]:
        x0, y0, x1, y1 = self._cells_of(box)
        rows, columns = np.divmod(indexes, self.grid.width)
        return (rows >= y0) & (rows < y1) & (columns >= x0) & (columns < x1)

    def pixels_of(self, cells: Box) -> Box:
        width, height = self.cell
        return Box(cells.x0 * width, cells.y0 * height, cells.x1 * width, cells.y1 * height)

    def _cells_of(self, box: Box) -> Box:
        width, height = self.cell
        cells = Box(box.x0 // width, box.y0 // height, -(-box.x1 // width), -(-box.y1 // height))
        return cells.overlap(self.grid.box) if box.area else Box(0, 0, 0, 0)

    def _plane(self, cells: Bits) -> Bits:
        return cells.reshape(self.grid.height, self.grid.width)

    def _cells(self, indexes: Indexes) -> EdgeCells:
        ink = self._ink[indexes]
        strokes = np.bitwise_count(ink & ~(ink << np.uint64(1))).astype(np.int64)
        return EdgeCells(indexes, ink, strokes, self._history.take(indexes, axis=0))

    def _edges(self, picture: Picture, cells: Box, down: int = 0) -> tuple[Bits, Bits]:
        """Strong and weak rises in luma from left to right. Every stroke has one, be it dark or light."""
        box = self.pixels_of(cells).moved(0, -down)
        rows = picture.y[box.y0 : box.y1 : self._scale if self._scale > 1 else 2, box.x0 : box.x1 + 2 * self._scale]
        if self._scale > 1:
            rows = shrunk(rows, Size(rows.shape[1] // self._scale, len(rows) // 2))
        rises = np.zeros((len(rows), 16 * cells.size.width), np.uint8)
        cv2.subtract(rows[:, 2:], rows[:, :-2], rises[:, : rows.shape[1] - 2])
        return _packed(rises > STRONG), _packed(rises > WEAK)

    def _expire(self, at_us: int) -> EdgeCells:
        touched = np.flatnonzero((self._ink & ~self._weak) != 0)
        died = self._cells(touched[~_keeps(self._ink[touched], self._weak[touched])])
        died.history[:, DIED] = at_us
        died.history[:, DIED_WITH] = np.count_nonzero(at_us - died.history[:, BORN] > SAME_TIME_US)
        # What a passing message covered stays remembered, in preference to the message.
        covered_us = self._under_history[died.indexes, DIED]
        covers = (abs(died.history[:, BORN] - covered_us) <= 2 * SAME_TIME_US) & (at_us - covered_us < COVERED_US)
        kept = died[~covers | (self._under[died.indexes] == 0)]
        self._under[kept.indexes], self._under_history[kept.indexes] = self._ink[kept.indexes], kept.history
        self._ink[died.indexes] = 0
        return died

    def _confirm(self, cells: Indexes, ink: Bits, born_us: int) -> tuple[Indexes, NDArray[np.int64]]:
        under, past = self._under[cells], self._under_history.take(cells, axis=0)
        absent_us = born_us - past[:, DIED]
        # The same message twice is two events, so only what was part of a page, or is mostly there, counts as back.
        belongs = (past[:, DIED] - past[:, BORN] > absent_us) | (past[:, BORN_WITH] >= CROWD) | (past[:, BORN_WITH] < 0)
        back = belongs & (absent_us < COVERED_US) & _keeps(under, self._weak[cells]) & _keeps(ink, under)
        born = cells[~back]
        self._ink[cells] = ink
        self._history[born] = (born_us, 0, len(born), 0, 0)
        self._history[cells[back]] = past[back] * (1, 0, 1, 0, 0)
        self._under[cells[back]] = 0
        return born, past[back, MOMENT]


def _keeps(ink: Bits, edges: Bits) -> NDArray[np.bool_]:
    return np.asarray(np.bitwise_count(ink & edges) >= np.float32(KEPT_SHARE) * np.bitwise_count(ink))


def _packed(edges: NDArray[np.bool_]) -> Bits:
    words = np.packbits(edges, bitorder="little").view(np.uint16).reshape(len(edges), -1)
    return cv2.merge([words[row::4] for row in range(4)]).view(np.uint64)[..., 0]
