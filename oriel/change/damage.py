"""Damage: a few boxes that hold every pixel in which a frame differs from the last.

One box would not do, since a keystroke also changes a status bar at the far side of the screen.
"""

from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from oriel.base.geometry import Box

Damage = tuple[Box, ...]
"""Empty if nothing has changed. The boxes may overlap."""

MOST_BOXES = 12
BAND_PIXELS = 120_000  # Each step finds a band of this size still in the processor's cache.
COLUMN_GAP = 128
SPARE_SHARE, SPARE_PIXELS = 0.25, 4000  # One box is cheaper than two if it adds no more than this.


def bands(box: Box) -> Iterator[Box]:
    """The box, a few rows at a time."""
    if box.area:
        rows = BAND_PIXELS // box.size.width
        for top in range(box.y0, box.y1, rows):
            yield Box(box.x0, top, box.x1, min(box.y1, top + rows))


def boxes_of(differs: NDArray[np.bool_], band: Box) -> Iterator[Box]:
    """Around the pixels that are set in the mask of a band."""
    columns = np.flatnonzero(differs.any(axis=0))
    if columns.size:
        breaks = ((columns[1:] - columns[:-1] > COLUMN_GAP).nonzero()[0] + 1).tolist()
        for first, end in pairwise([0, *breaks, columns.size]):
            left, right = columns.item(first), columns.item(end - 1) + 1
            rows = np.flatnonzero(differs[:, left:right].any(axis=1))
            yield Box(left, rows.item(0), right, rows.item(-1) + 1).moved(band.x0, band.y0)


def gathered(boxes: Iterable[Box]) -> Damage:
    """These boxes, with neighbours joined."""
    kept: list[Box] = []
    for box in boxes:
        if not box.area:
            continue
        if kept:
            nearest = min(kept, key=lambda other: _waste(box, other))
            if len(kept) == MOST_BOXES or _waste(box, nearest) <= SPARE_PIXELS:
                kept[kept.index(nearest)] = nearest.union(box)
                continue
        kept.append(box)
    return tuple(kept)


def extent(boxes: Iterable[Box]) -> Box:
    """The smallest box around some."""
    return reduce(Box.union, boxes)


def area_of(boxes: Iterable[Box]) -> int:
    return sum(box.area for box in boxes)


def _waste(one: Box, other: Box) -> float:
    return one.union(other).area - (1 + SPARE_SHARE) * (one.area + other.area)
