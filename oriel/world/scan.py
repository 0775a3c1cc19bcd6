"""What each ray of the panorama meets. Nothing here depends on a block that no ray reaches."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from oriel.world.blocks import AIR, UNLOADED, Block
from oriel.world.rays import DIRECTIONS, INSIDE, MIDDLE, UNIT, march
from oriel.world.state import MM, REACH, SIDE, Integers, State

FAR = Block("", solid=False)
"""Ends a ray that nothing stops within reach."""


@dataclass(frozen=True)
class Scan:
    """Its arrays have an entry for each hit, by ray and then nearest first. A ray's last hit is what ended it."""

    state: State
    kinds: list[Block]
    """Those that were hit, by name."""
    ray: Integers
    kind: Integers
    metres: Integers
    """From the feet to where the ray meets the block."""
    face: Integers
    place: Integers
    """In the state's flattened cube."""

    @cached_property
    def last(self) -> NDArray[np.bool_]:
        return np.append(self.ray[1:] != self.ray[:-1], True)

    @cached_property
    def of_block(self) -> NDArray[np.bool_]:
        return np.array([kind not in (FAR, UNLOADED, AIR) for kind in self.kinds])[self.kind]

    @cached_property
    def positions(self) -> Integers:
        return np.stack(np.unravel_index(self.place, (SIDE, SIDE, SIDE)), axis=1) + self.state.pose.corner

    def first_on_each_block(self, hits: Integers) -> Integers:
        return hits[np.sort(np.unique(self.place[hits], return_index=True)[1])]


def scan(state: State) -> Scan:
    kinds = sorted({FAR, UNLOADED, *state.palette.values()})
    index_of = {kind: index for index, kind in enumerate(kinds)}
    table = np.full(max(state.palette) + 1, index_of[UNLOADED], np.uint16)
    table[[*state.palette]] = [index_of[kind] for kind in state.palette.values()]
    paths = march(state.pose.eyes_mm, DIRECTIONS)
    met = table.take(state.cube.take(paths.places, mode="clip"))
    met[paths.times >= REACH * MM / UNIT] = index_of[FAR]
    ray, step = _hits(met, np.array([kind.see_through for kind in kinds]), index_of.get(AIR))
    kind = met[ray, step]
    far = kind == index_of[FAR]
    from_feet_mm = np.where(far, 0, paths.times[ray, step])[:, None] * DIRECTIONS[ray]
    from_feet_mm[:, 1] += state.pose.eye_height_mm
    metres = np.where(far, REACH, np.rint(np.sqrt((from_feet_mm**2).sum(axis=1)) / MM)).astype(np.int64)
    face, place = np.where(far, INSIDE, paths.faces[ray, step]), np.where(far, MIDDLE, paths.places[ray, step])
    seen, renumbered = np.unique(kind, return_inverse=True)
    return Scan(state, [kinds[index] for index in seen], ray, renumbered, metres, face, place)


def _hits(met: NDArray[np.uint16], see_through: NDArray[np.bool_], air: int | None) -> tuple[Integers, Integers]:
    """The ray and step of each see-through kind where it is first entered, and of whatever ends each ray."""
    entered = np.empty(met.shape, np.bool_)
    entered[:, 0] = not see_through[met[0, 0]]
    np.not_equal(met[:, 1:], met[:, :-1], out=entered[:, 1:])
    ray, step = np.divmod(np.flatnonzero(entered), met.shape[1])
    kind = met[ray, step].astype(np.int64)
    stops = ~see_through[kind]
    first = np.append(True, ray[1:] != ray[:-1])
    stops_before = stops.cumsum() - stops
    visible = stops_before == stops_before[first][ray]
    # A ray that starts in a body of water, say, takes that for granted as it does air, and tells where it surfaces.
    immersed = (step[first] > 1)[ray]
    kept = np.flatnonzero(visible & np.where(kind == air, first & immersed, (kind != met[0, 0]) | ~immersed))
    once = np.sort(kept[np.unique(ray[kept] * len(see_through) + kind[kept], return_index=True)[1]])
    return ray[once], step[once]


def in_sight(state: State, positions: Integers) -> NDArray[np.bool_]:
    """Whether a ray from the eyes to just under the middle of each block's top gets as far as that block."""
    eyes_mm, offsets = state.pose.eyes_mm, positions - state.pose.eyes_mm // MM
    aims_mm = positions * MM + (MM // 2, MM - 10, MM // 2) - eyes_mm
    see_through = np.zeros(max(state.palette) + 1, np.bool_)
    see_through[[*state.palette]] = [kind.see_through for kind in state.palette.values()]
    clear = see_through.take(state.cube.take(march(eyes_mm, aims_mm).places, mode="clip"))
    before = np.arange(clear.shape[1]) < abs(offsets).sum(axis=1)[:, None]
    return np.asarray((clear | ~before).all(axis=1) & (np.linalg.norm(aims_mm, axis=1) < REACH * MM))
