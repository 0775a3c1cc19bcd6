"""What differs between two scans. Only what could be seen at both times is said to have changed."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from oriel.base.geometry import Box
from oriel.looks.views.world.wording import compass, joined, named, rays_in
from oriel.world.blocks import UNLOADED, Block, Position
from oriel.world.scan import Scan, in_sight
from oriel.world.state import MM, Integers, Pose

MOST_TOLD = 2


class Swap(NamedTuple):
    """A block that was replaced by another kind."""

    position: Position
    was: Block
    now: Block


class Difference(NamedTuple):
    """What happened between two scans."""

    swaps: list[Swap]
    """The nearest of the blocks that were replaced."""
    replaced: int
    came: list[Block]
    went: list[Block]
    before: Pose
    after: Pose

    def words(self) -> list[str]:
        swaps = [f"{joined(swap.position)} {named(swap.was)} is now {named(swap.now)}" for swap in self.swaps]
        if more := self.replaced - len(swaps):
            swaps.append(f"{more} more replaced")
        sights = [("now in view", self.came), ("out of view", self.went)]
        return [
            *_movement(self.before, self.after),
            *swaps,
            *(f"{how} {_listed(kinds)}" for how, kinds in sights if kinds),
        ]


def look_alike(before: Scan, after: Scan, sector: Box) -> bool:
    """Whether the sector's cells read the same and stand for the same blocks."""
    facts = [_facts(scan, sector) for scan in (before, after)]
    return facts[0] == facts[1]


def difference(before: Scan, after: Scan, sector: Box) -> Difference:
    hits = [scan.of_block & np.isin(scan.ray, rays_in(sector)) for scan in (before, after)]
    positions = _replaced(before, after, *hits)
    from_feet_mm = np.linalg.norm(positions * MM + MM // 2 - after.state.pose.feet_mm, axis=1)
    nearest = [(x, y, z) for x, y, z in positions[np.argsort(from_feet_mm, kind="stable")[:MOST_TOLD]].tolist()]
    swaps = [Swap(at, before.state.block_at(at), after.state.block_at(at)) for at in nearest]
    told = {kind for swap in swaps for kind in (swap.was, swap.now)}
    was, now = (
        {scan.kinds[kind] for kind in np.unique(scan.kind[mask])} - told
        for scan, mask in zip((before, after), hits, strict=True)
    )
    return Difference(swaps, len(positions), sorted(now - was), sorted(was - now), before.state.pose, after.state.pose)


def _replaced(before: Scan, after: Scan, hits_before: NDArray[np.bool_], hits_after: NDArray[np.bool_]) -> Integers:
    """The blocks that a ray hit at one time, and that were in sight but of another kind at the other."""
    found = []
    for scan, hits, other in ((before, hits_before, after), (after, hits_after, before)):
        chosen = scan.first_on_each_block(np.flatnonzero(hits))
        positions, index_of = scan.positions[chosen], {kind: index for index, kind in enumerate(scan.kinds)}
        numbers, inverse = np.unique(other.state.numbers_at(positions), return_inverse=True)
        kinds = [other.state.palette.get(number, UNLOADED) for number in numbers.tolist()]
        differs = np.array([index_of.get(kind, -1) for kind in kinds], int)[inverse] != scan.kind[chosen]
        positions = positions[differs & np.array([kind != UNLOADED for kind in kinds], bool)[inverse]]
        hit_too = np.isin(other.state.places_of(positions), other.place[other.of_block])
        found += [positions[hit_too], positions[~hit_too][in_sight(other.state, positions[~hit_too])]]
    return np.unique(np.concatenate(found), axis=0)


def _listed(kinds: list[Block]) -> str:
    more = len(kinds) - MOST_TOLD
    return ", ".join(map(named, kinds[:MOST_TOLD])) + (f" and {more} more" if more > 0 else "")


def _facts(scan: Scan, sector: Box) -> object:
    hits = np.isin(scan.ray, rays_in(sector))
    positions = scan.positions[hits & scan.of_block]
    kinds = [scan.kinds[kind].name for kind in scan.kind[hits].tolist()]
    return kinds, [part.tobytes() for part in (scan.ray[hits], scan.metres[hits], scan.face[hits], positions)]


def _movement(before: Pose, after: Pose) -> list[str]:
    east, up, south = ((now - was) / MM for was, now in zip(before.feet_mm, after.feet_mm, strict=True))
    heading = compass(math.degrees(math.atan2(east, -south)))
    parts = [(math.hypot(east, south), heading), (abs(up), "up" if up > 0 else "down")]
    moves = [f"{metres:.1f}m {way}".replace(".0m", "m") for metres, way in parts if metres >= 0.05]
    if moves:
        return [f"moved {' and '.join(moves)}"]
    return ["turned"] if before.facing != after.facing else []
