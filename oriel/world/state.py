"""A pose and the blocks within reach of its eyes, and how a run of these is packed into footage."""

import json
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from oriel.world.blocks import UNLOADED, Block

REACH = 32
SIDE = 2 * REACH + 1
MM = 1000  # To a block. Poses are whole millimetres, so that rays are marched exactly.

Cube = NDArray[np.uint16]
Integers = NDArray[np.int64]


class Pose(NamedTuple):
    """Where the walker stands and looks."""

    feet_mm: tuple[int, int, int]
    eye_height_mm: int
    facing: int | None
    """Degrees east of north."""

    @property
    def eyes_mm(self) -> Integers:
        return np.add(self.feet_mm, (0, self.eye_height_mm, 0), dtype=np.int64)

    @property
    def corner(self) -> Integers:
        """The position of the lowest block in reach."""
        return self.eyes_mm // MM - REACH


@dataclass(frozen=True, eq=False)
class State:
    """A pose and the cube of blocks around its eyes."""

    pose: Pose
    palette: dict[int, Block]
    """By the numbers in `cube`, where 0 is unloaded."""
    cube: Cube
    """By x, y and z from the pose's corner, so the eyes are in its middle."""

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, State):
            return NotImplemented
        return (self.pose, self.palette) == (other.pose, other.palette) and np.array_equal(self.cube, other.cube)

    def block_at(self, position: Iterable[int]) -> Block:
        (x, y, z), (x0, y0, z0) = position, self._corner
        x, y, z = x - x0, y - y0, z - z0
        inside = 0 <= x < SIDE and 0 <= y < SIDE and 0 <= z < SIDE
        return self.palette.get(self.cube.item(x, y, z), UNLOADED) if inside else UNLOADED

    def places_of(self, positions: Integers) -> Integers:
        """In the flattened cube, or -1 beyond it."""
        offsets = positions - self.pose.corner
        return np.where(((offsets >= 0) & (offsets < SIDE)).all(axis=1), offsets @ (SIDE**2, SIDE, 1), -1)

    def numbers_at(self, positions: Integers) -> Cube:
        places = self.places_of(positions)
        return np.where(places < 0, 0, self.cube.take(places))

    def packed(self, after: "State | None") -> bytes:
        places = np.flatnonzero(self._edges != (after._edges if after else 0))
        palette = None if after and after.palette == self.palette else list(self.palette.items())
        numbers = np.stack([np.diff(places, prepend=0), self._edges[places]]).astype("<u4")
        by_significance = numbers.view(np.uint8).reshape(-1, 4).T.tobytes()  # Most high bytes are zero.
        return zlib.compress(json.dumps([self.pose, palette]).encode() + b"\n" + by_significance)

    @classmethod
    def unpacked(cls, run: Iterable[bytes]) -> "State":
        """The last state of a run that begins at a keyframe."""
        edges, palette = np.zeros(SIDE**3, np.uint16), dict[int, Block]()
        for packed in run:
            header, _, by_significance = zlib.decompress(packed).partition(b"\n")
            (feet_mm, eye_height_mm, facing), entries = json.loads(header)
            if entries is not None:
                palette = {number: Block(*block) for number, block in entries}
            if by_significance:
                numbers = np.frombuffer(by_significance, np.uint8).reshape(4, -1).T.copy().view("<u4")
                gaps, values = numbers.reshape(2, -1)
                edges[gaps.cumsum()] = values
        pose = Pose(tuple(feet_mm), eye_height_mm, facing)
        ring = np.bitwise_xor.accumulate(edges).reshape(SIDE, SIDE, SIDE).swapaxes(0, 1)
        cube = np.ascontiguousarray(np.roll(ring, -pose.corner % SIDE, (0, 1, 2)))
        return cls(pose, palette, cube)

    @cached_property
    def _corner(self) -> list[int]:
        return [int(at) for at in self.pose.corner]

    @cached_property
    def _edges(self) -> Cube:
        """Each block XOR the one before, layer by layer: zero but where the kind changes.

        A block's place is its position modulo the side, so a step changes only the slab that comes into reach.
        """
        ring = np.roll(self.cube, self.pose.corner % SIDE, (0, 1, 2)).swapaxes(0, 1).ravel()
        return np.concatenate([ring[:1], ring[1:] ^ ring[:-1]])
