"""The panorama's rays, and the blocks that any ray passes through, in order.

A ray moves one axis at a time, x before y before z where it meets an edge or a corner, so it never slips between two
blocks that touch only there. Eyes and directions are integers, which makes such ties exact.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from oriel.base.geometry import Size
from oriel.world.state import MM, REACH, SIDE, Integers

GRID = Size(48, 37)
"""Columns turn east from north, and rows go from straight up to straight down. The first and last row are one ray."""
COLUMN_DEGREES, ROW_DEGREES = 7.5, 5
HORIZON = GRID.height // 2
UNIT = 2**16
STEPS = 59  # One more than the faces that a ray can cross within reach.
FACES = ("west", "east", "bottom", "top", "north", "south", "inside")
INSIDE = FACES.index("inside")
MIDDLE = SIDE**3 // 2
_STRIDES = np.array([SIDE**2, -(SIDE**2), SIDE, -SIDE, 1, -1, 0])  # By the face that is entered.

RAY_AT = np.clip(np.arange(GRID.area) - GRID.width + 1, 0, GRID.area - 2 * GRID.width + 1).reshape(GRID[::-1])
"""Each cell's ray, by row and column."""
ROWS, COLUMNS = np.divmod(np.unique(RAY_AT, return_index=True)[1], GRID.width)
IDS = 100 * ROWS + COLUMNS


def _directions() -> Integers:
    bearing, pitch = np.radians(COLUMNS * COLUMN_DEGREES), np.radians((HORIZON - ROWS) * ROW_DEGREES)
    exact = np.stack([np.sin(bearing) * np.cos(pitch), np.sin(pitch), -np.cos(bearing) * np.cos(pitch)], axis=1)
    return np.asarray(np.rint(exact * UNIT), np.int64)


DIRECTIONS = _directions()


class Paths(NamedTuple):
    """By ray and step. Step 0 is the block that holds the eyes."""

    places: Integers
    """Indices into the flattened cube, which mean nothing beyond reach."""
    faces: Integers
    times: NDArray[np.float64]
    """When the block is entered: millimetres from the eyes are this times the direction."""


def march(eyes_mm: Integers, directions: Integers) -> Paths:
    """Rather than step all rays together, work out when each crosses every plane, and sort those times."""
    backward, within_mm = directions < 0, eyes_mm % MM
    first_mm = np.where(backward, within_mm, MM - within_mm).astype(np.float64)
    crossings = first_mm[..., None] + np.arange(0.0, (REACH + 1) * MM, MM)
    crossings /= np.maximum(abs(directions), 1e-9)[..., None]
    # Positive floats sort as their bits do. The lowest three, far below any real difference, carry the face.
    keys = crossings.view(np.int64)
    keys &= ~7
    keys |= (np.arange(0, 6, 2) + backward)[..., None]
    keys = keys.reshape(len(directions), 3 * (REACH + 1))
    keys.sort()
    ordered = np.empty((len(directions), STEPS + 1), np.int64)
    ordered[:, 0], ordered[:, 1:] = INSIDE, keys[:, :STEPS]
    faces = ordered & 7
    places = _STRIDES.take(faces)
    places[:, 0] = MIDDLE
    return Paths(places.cumsum(axis=1, out=places), faces, ordered.view(np.float64))
