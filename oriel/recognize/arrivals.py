"""Which lines of text are new in a frame, without OCR. A line that has moved, or been uncovered, is not new."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from oriel.base.geometry import Box
from oriel.change.lines import KnownLines, Shape, edges_of
from oriel.picture.planes import Pixels
from oriel.recognize.finder import TALLEST, find_lines

Shift = tuple[int, int]
SLACK = 2  # Pixels by which the box of one line differs from frame to frame.
# Lines that went together and come back together were only covered. A rerun prints its lines one after another.
FEWEST_COVERED, UNCOVERED_SHARE, MOST_COVERED = 3, 0.8, 16
ROW_GAP = 3  # In line heights. A phrase may run across the columns of a log.
DESCENT = 0.4  # In the height of capitals.
REMEMBERED = 2048


class Placed(NamedTuple):
    """A line in a frame."""

    box: Box
    key: int
    """The same wherever it moves."""


class LineKeys:
    """Gives a line the same key in every frame."""

    def __init__(self) -> None:
        self._known = KnownLines()
        self._keys: dict[bytes, int] = {}

    def lines_in(self, grey: Pixels, wanted: Box) -> list[Placed]:
        """Those whose middle row is in the box, as far as they are in it."""
        view = wanted._replace(y0=max(0, wanted.y0 - TALLEST // 2), y1=wanted.y1 + TALLEST // 2)
        boxes = [box.moved(view.x0, view.y0) for box in find_lines(grey[view.slices], ROW_GAP)]
        return [
            Placed(deep, self._key_of(grey[box.slices]))
            for box, deep in zip(boxes, _with_underscores(boxes, len(grey)), strict=True)
            if wanted.y0 <= deep.centre.y < wanted.y1
        ]

    def _key_of(self, pixels: Pixels) -> int:
        """A line that has only moved has the very same edges, and costs a look-up."""
        strong, weak = edges_of(pixels, -(-pixels.shape[1] // 8))
        if (bits := strong.tobytes()) not in self._keys:
            if len(self._keys) >= REMEMBERED:
                self._keys.clear()
            edges, faint = (np.unpackbits(one, axis=1, count=pixels.shape[1]).view(np.bool_) for one in (strong, weak))
            self._keys[bits] = self._known.key_of(Shape(edges, faint, len(pixels), 1))
        return self._keys[bits]


def _with_underscores(boxes: list[Box], height: int) -> Iterator[Box]:
    """They have hardly any upright edge, so each box is taken down as far as one could lie, short of the next line."""
    x0, y0, x1, _ = np.array(boxes, np.int64).reshape(-1, 4).T
    for box in boxes:
        below = y0[(2 * y0 > box.y0 + box.y1) & (x0 < box.x1) & (x1 > box.x0)]
        bottom = int(below.min(initial=min(height, box.y1 + round(DESCENT * box.size.height))))
        yield box._replace(y1=max(box.y1, bottom))


class Arrival(NamedTuple):
    """A line that the frame before did not have."""

    box: Box
    replaced: list[Box]
    """The lines of that frame whose place it took, of which it may be only an edit."""


@dataclass(frozen=True)
class Screenful:
    """The lines of one frame, and the groups of lines that have been covered."""

    lines: list[Placed]
    covered: tuple[frozenset[int], ...] = ()

    def followed_by(self, lines: list[Placed]) -> tuple["Screenful", list[Arrival]]:
        before, after = _by_key(self.lines), _by_key(lines)
        moved = _moves(before, after)
        new = [line for key, boxes in after.items() for line in _surplus(key, boxes, before.get(key, []), [*moved])]
        gone = [line for line in self.lines if line.key not in after]
        keys = {line.key for line in new}
        back = [group for group in self.covered if len(group & keys) >= UNCOVERED_SHARE * len(group)]
        covered = [group for group in self.covered if group not in back]
        hidden = frozenset(line.key for line in gone if not _scrolled_off(line.box, moved))
        if len(hidden) >= FEWEST_COVERED:
            covered.append(hidden)
        arrivals = [
            Arrival(box, [old.box for old in gone if any(_meet(old.box.moved(*by), box) for by in {(0, 0), *moved})])
            for box, key in new
            if not any(key in group for group in back)
        ]
        arrivals.sort(key=lambda arrival: (arrival.box.y0, arrival.box.x0))
        return Screenful(lines, tuple(covered[-MOST_COVERED:])), arrivals


def _by_key(lines: list[Placed]) -> dict[int, list[Box]]:
    boxes = defaultdict(list)
    for box, key in lines:
        boxes[key].append(box)
    return dict(boxes)


def _moves(before: dict[int, list[Box]], after: dict[int, list[Box]]) -> dict[Shift, Box]:
    """The shifts that lines have made, each with the box around where those lines were.

    One line that went down while others went up is the same words printed again, as the old ones scrolled away.
    """
    moved: dict[Shift, list[Box]] = defaultdict(list)
    for key in before.keys() & after.keys():
        if len(before[key]) == len(after[key]) == 1 and not _is_at(old := before[key][0], new := after[key][0], (0, 0)):
            moved[new.x0 - old.x0, new.y0 - old.y0].append(old)
    votes = Counter({shift: len(boxes) for shift, boxes in moved.items()})
    rising = sum(count for (_, dy), count in votes.items() if dy < 0)
    return {shift: reduce(Box.union, moved[shift]) for shift in moved if shift[1] <= 0 or votes[shift] > rising}


def _surplus(key: int, boxes: list[Box], earlier: list[Box], shifts: list[Shift]) -> Iterator[Placed]:
    """Those that no earlier one accounts for. If there are simply more of them, the lowest are the new ones."""
    stray = [box for box in boxes if not any(_is_at(old, box, by) for old in earlier for by in [(0, 0), *shifts])]
    if len(boxes) > 1 and len(boxes) <= len(earlier) and not shifts:
        return
    rest = sorted((box for box in boxes if box not in stray), key=lambda box: -box.y0)
    yield from (Placed(box, key) for box in [*stray, *rest[: max(0, len(rest) - len(earlier))]])


def _is_at(old: Box, new: Box, shift: Shift) -> bool:
    return abs(old.x0 + shift[0] - new.x0) <= SLACK and abs(old.y0 + shift[1] - new.y0) <= SLACK


def _scrolled_off(box: Box, moved: dict[Shift, Box]) -> bool:
    return any(dy < 0 and box.x0 < hull.x1 and hull.x0 < box.x1 for (_, dy), hull in moved.items())


def _meet(one: Box, other: Box) -> bool:
    return 2 * one.overlap(other).size.height > min(one.size.height, other.size.height) and bool(
        one.overlap(other).area
    )
