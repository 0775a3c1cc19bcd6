"""How far the floor can be seen to run on each of eight bearings, with steps of one block up or down."""

import math
from typing import NamedTuple

import numpy as np

from oriel.world.blocks import UNLOADED, Block, Position
from oriel.world.scan import in_sight
from oriel.world.state import MM, State

COMPASS = {
    "N": (0, -1), "NE": (1, -1), "E": (1, 0), "SE": (1, 1), "S": (0, 1), "SW": (-1, 1), "W": (-1, 0), "NW": (-1, -1),
}  # fmt: skip


class Walk(NamedTuple):
    """How far the floor runs on one bearing."""

    metres: int
    end: Position
    """The last block that the feet can be in."""
    why: str
    """blocked, drop or unseen."""


def walks(state: State) -> dict[str, Walk]:
    """Each walk is made on the true blocks, and then cut back to before it relied on one that is out of sight."""
    x, y, z = state.pose.feet_mm
    start = x // MM, (y + MM // 2) // MM, z // MM  # Feet on a slab count as above it.
    walkers = {name: _Walker(state, start, heading) for name, heading in COMPASS.items()}
    relied_on = [position for walker in walkers.values() for position in walker.relied_on]
    seen = dict(zip(relied_on, in_sight(state, np.array(relied_on)).tolist(), strict=True))
    found = {}
    for name, walker in walkers.items():
        unseen = (stop for position, stop in walker.relied_on.items() if not seen[position])
        end, why = next(unseen, walker.stop)
        found[name] = Walk(round(math.dist(start[::2], end[::2])), end, why)
    return found


class _Walker:
    def __init__(self, state: State, start: Position, heading: tuple[int, int]) -> None:
        self._state, self._heading, self._at = state, heading, start
        self._unloaded = False
        self.relied_on: dict[Position, tuple[Position, str]] = {}
        """In order, each with where and why the walk stops if that block cannot be seen."""
        while not (why := self._step()):
            pass
        self.stop = self._at, "unseen" if self._unloaded else why

    def _step(self) -> str | None:
        """Move on by one block, or say why not."""
        (x0, y, z0), (dx, dz) = self._at, self._heading
        x, z = x0 + dx, z0 + dz
        columns = [(x, z0), (x0, z), (x, z)] if dx and dz else [(x, z)]
        # Head height first: the foot of a wall is out of sight from close by.
        if not all(self._is_clear(i, y + 1, k) for i, k in columns):
            return "blocked"
        if self._block(x, y, z).solid:
            y += 1
            if not all(self._is_clear(i, y + 1, k) for i, k in [(x0, z0), *columns]):
                return "blocked"
        elif not all(self._is_clear(i, y, k) for i, k in columns):
            return "blocked"
        if not self._block(x, y - 1, z).solid:
            y -= 1
            if not self._is_clear(x, y, z):
                return "blocked"
            if not self._block(x, y - 1, z, if_unseen="drop").solid:
                return "drop"
        self._at = x, y, z
        return None

    def _is_clear(self, x: int, y: int, z: int) -> bool:
        block = self._block(x, y, z)
        return block.see_through and not block.solid

    def _block(self, x: int, y: int, z: int, if_unseen: str = "unseen") -> Block:
        self.relied_on.setdefault((x, y, z), (self._at, if_unseen))
        block = self._state.block_at((x, y, z))
        self._unloaded |= block == UNLOADED
        return block
