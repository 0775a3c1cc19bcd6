"""Checking what a program pushes, and keeping the part of it that is within reach."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from oriel.base.errors import OrielError
from oriel.base.text import quoted
from oriel.world.blocks import Block
from oriel.world.state import MM, SIDE, Cube, Integers, Pose, State

MOST_KINDS = 65_535
LONGEST_NAME = 200
FARTHEST = 10**9
TALLEST = 8


def state_of(
    blocks: ArrayLike,
    palette: Sequence[Block],
    feet: ArrayLike,
    origin: ArrayLike = (0, 0, 0),
    facing: float | None = None,
    eye_height: float = 1.62,
) -> State:
    array, start = _indices(blocks, palette), _point("origin", origin)
    if (start % 1).any():
        raise OrielError(f"origin={_shown(origin)} is not a block. Give the whole coordinates of blocks[0, 0, 0].")
    pose, start = _pose(feet, facing, eye_height), start.astype(np.int64)
    for part, point_mm in (("feet", np.array(pose.feet_mm)), ("eyes", pose.eyes_mm)):
        if ((point_mm // MM < start) | (point_mm // MM >= start + array.shape)).any():
            spans = (f"{axis} {low} to {low + side}" for axis, low, side in zip("xyz", start, array.shape, strict=True))
            raise OrielError(
                f"The {part} at {tuple((point_mm / MM).tolist())} are outside the array, which spans "
                f"{', '.join(spans)}. Push the blocks around the pose, with origin at blocks[0, 0, 0]."
            )
    cube = _in_reach(array, pose.corner - start)
    # Found where the kind changes, which is far less to sort. A game's palette may have thousands of entries.
    flat = cube.ravel()
    used = np.unique(np.append(flat[1:][flat[1:] != flat[:-1]], flat[0])).tolist()
    return State(pose, {number: _block(palette, number - 1) for number in used if number}, cube)


def _indices(blocks: ArrayLike, palette: Sequence[Block]) -> NDArray[Any]:
    try:
        array = np.asarray(blocks)
    except ValueError:
        raise OrielError("The blocks have rows of unequal length. Push a 3-D array, by x, y and z.") from None
    if array.ndim != 3 or not array.size or array.dtype.kind not in "iu":
        raise OrielError(
            f"Blocks of shape {array.shape} and type {array.dtype} are not a world. "
            "Push a 3-D array of integer palette indices, by x, y and z."
        )
    if not isinstance(palette, Sequence) or not 0 < len(palette) <= MOST_KINDS:
        raise OrielError(f"The palette {_shown(palette)} is not a list of 1 to {MOST_KINDS} entries. Give Blocks.")
    if array.min() < 0 or array.max() >= len(palette):
        place = np.argwhere((array < 0) | (array >= len(palette)))[0].tolist()
        raise OrielError(
            f"blocks{place} is {array[*place]}, but the palette's indices are 0 to {len(palette) - 1}. "
            "Add its entry; for unloaded space, that is oriel.world.UNLOADED."
        )
    return array


def _block(palette: Sequence[Block], index: int) -> Block:
    entry: object = palette[index]
    if not (isinstance(entry, Block) and isinstance(entry.name, str) and 0 < len(entry.name) <= LONGEST_NAME):
        raise OrielError(
            f"palette[{index}] is {_shown(entry)}. Give an oriel.world.Block with a name of 1 to {LONGEST_NAME} "
            'characters, like Block("stone").'
        )
    return Block(str(entry.name), bool(entry.see_through), bool(entry.solid))


def _pose(feet: ArrayLike, facing: float | None, eye_height: float) -> Pose:
    if not (isinstance(eye_height, Real) and 0 <= eye_height <= TALLEST):
        raise OrielError(
            f"eye_height={_shown(eye_height)} is out of range. Give metres above the feet, 0 to {TALLEST}."
        )
    if facing is not None and not (isinstance(facing, Real) and math.isfinite(facing)):
        raise OrielError(f"facing={_shown(facing)} is not a bearing. Give degrees east of north, or leave it out.")
    # Rounded down, so that the feet stay in their block; the slack is for products like 64.1 * 1000.
    x, y, z = (math.floor(at * MM + 1e-4) for at in _point("feet", feet))
    return Pose((x, y, z), round(eye_height * MM), None if facing is None else round(facing) % 360)


def _point(name: str, value: ArrayLike) -> NDArray[Any]:
    try:
        point = np.asarray(value, np.float64)
    except (TypeError, ValueError):
        point = np.empty(0)
    if point.shape != (3,) or not (abs(point) <= FARTHEST).all():
        raise OrielError(f"{name}={_shown(value)} is not a position. Give x, y and z, each within {FARTHEST:,}.")
    return point


def _in_reach(array: NDArray[Any], corner: Integers) -> Cube:
    low, high = np.maximum(corner, 0), np.minimum(corner + SIDE, array.shape)
    cube = np.zeros((SIDE, SIDE, SIDE), np.uint16)
    part = cube[*map(slice, low - corner, high - corner)]
    part[:] = array[*map(slice, low, high)]
    part += 1
    return cube


def _shown(value: object) -> str:
    return quoted(repr(value))
