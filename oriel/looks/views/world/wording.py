"""A scan in words: the pose, the open floor, the rare blocks and the cells, in as much detail as a budget allows."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from oriel.base.geometry import Box
from oriel.base.text import quoted
from oriel.looks.context import Call
from oriel.looks.draft import Draft
from oriel.looks.fit import most_that_fit
from oriel.looks.views.world.stored import codes_of
from oriel.world.blocks import AIR, UNLOADED, Block
from oriel.world.picture import colour_of
from oriel.world.rays import COLUMN_DEGREES, COLUMNS, FACES, GRID, HORIZON, IDS, RAY_AT, ROW_DEGREES, ROWS
from oriel.world.scan import FAR, Scan
from oriel.world.state import MM, REACH, SIDE, Integers, Pose, State
from oriel.world.walks import COMPASS, walks

NAME_TOKENS = 40  # Minecraft's longest common names, with their namespace.
MOST_NEAR = 12
# A kind is rare if it has this few of the blocks in view. The rest is scenery, which a coarse grid finds by itself.
FEW_BLOCKS, RARE_SHARE = 4, 0.1
DULLEST = 100  # Four torches 10 m away are all listed, but of twenty logs 6 m away only two.
KEY = (
    "read xx6w1812 as kind xx, 6m away, its west face (t top, b bottom), id 1812. Ids end in 00 due N, 12 E, 24 S, "
    "36 W. a/b is b seen through a. A cell repeats until the next"
)


class Spacing(NamedTuple):
    """How many cells apart the printed rays are."""

    columns: int
    rows: int


SPACINGS = [
    Spacing(*pair) for pair in ((12, 9), (12, 6), (6, 6), (6, 4), (6, 3), (3, 3), (3, 2), (2, 2), (2, 1), (1, 1))
]


def named(kind: Block) -> str:
    return quoted(kind.name, NAME_TOKENS)


def joined(position: Iterable[object]) -> str:
    return ",".join(map(str, position))


def compass(degrees: float) -> str:
    return [*COMPASS][round(degrees / 45) % len(COMPASS)]


def pose_words(pose: Pose) -> str:
    # Rounded down, so that the printed feet are in the true block.
    feet = joined(f"{at * 10 // MM / 10:.1f}".removesuffix(".0") for at in pose.feet_mm)
    return f"feet {feet}" + ("" if pose.facing is None else f" facing {pose.facing} ({compass(pose.facing)})")


def standing_lines(state: State) -> list[str]:
    medium = state.block_at(state.pose.eyes_mm // MM)
    inside = "" if medium in (AIR, UNLOADED) else f", eyes in {named(medium)}"
    runs = "; ".join(
        f"{name} {walk.metres}m{f' to {joined(walk.end)}' if walk.metres else ''} {walk.why}"
        for name, walk in walks(state).items()
    )
    return [f"{pose_words(state.pose)}{inside}; x is east, y up, z south", f"open (walk, then what ends it): {runs}"]


def rays_in(sector: Box) -> Integers:
    """By row and column. A sector may run past the last column, and so on through north."""
    return RAY_AT[sector.y0 : sector.y1].take(range(sector.x0, sector.x1), axis=1, mode="wrap")


def hit_words(code: str, metres: int, face: int) -> str:
    return code if code == "far" else f"{code}{metres}{FACES[face][0]}"


def rare_hits(scan: Scan, among: NDArray[np.bool_]) -> list[int]:
    """One hit for each notable block, best first: the near, of a kind with few in view, and the first of that kind."""
    hits = np.flatnonzero(scan.of_block)
    blocks = np.bincount(scan.kind[scan.first_on_each_block(hits)], minlength=len(scan.kinds))
    rare = blocks <= max(FEW_BLOCKS, RARE_SHARE * blocks.sum())
    hits = hits[among[hits] & rare[scan.kind[hits]]]
    hits = scan.first_on_each_block(hits[np.argsort(scan.metres[hits], kind="stable")])
    nearer, roots, dullness = [0] * len(scan.kinds), np.sqrt(blocks).tolist(), {}
    for hit, kind, metres in zip(hits.tolist(), scan.kind[hits].tolist(), scan.metres[hits].tolist(), strict=True):
        nearer[kind] += 1
        if (score := (metres + 2) * nearer[kind] * roots[kind]) <= DULLEST or nearer[kind] == 1:
            dullness[hit] = score
    return sorted(dullness, key=dullness.__getitem__)


class Wording:
    """Adds a sector of a scan to a draft. The grid coarsens and then goes, before any rare block does."""

    def __init__(self, call: Call, scan: Scan, sector: Box, draft: Draft) -> None:
        self._call, self._scan, self._sector, self._draft = call, scan, sector, draft
        self._codes = codes_of(call.store, scan.kinds)
        self._rare = rare_hits(scan, self._hits_of(rays_in(sector)))
        self._near = self._rare[:MOST_NEAR]

    def fitted(self) -> Draft:
        return self._with_detail(most_that_fit(self._call, self._with_detail, len(self._near) + len(SPACINGS)))

    def _with_detail(self, detail: int) -> Draft:
        scan, near = self._scan, self._near[:detail]
        spacing = SPACINGS[detail - len(near) - 1] if detail > len(near) else None
        rows = self._rows(spacing) if spacing else {}
        shown = self._hits_of(np.concatenate([*rows.values(), np.empty(0, np.int64)]))
        shown[near] = True
        kinds = np.unique(scan.kind[shown]).tolist()
        lines = [*self._draft.lines]
        if kinds:
            lines.append(f"legend: {', '.join(self._legend[kind] for kind in kinds)}")
        if near:
            lines.append(f"rare: {'; '.join(f'{self._token(hit)} at {self._where(hit)}' for hit in near)}")
        if spacing:
            lines += [KEY, f"by pitch (+ is up), {_resolution(spacing)}:", *(self._line(*row) for row in rows.items())]
        feet = pose_words(scan.state.pose._replace(facing=None))
        sights = (f"{named(scan.kinds[scan.kind[hit]])} {self._where(hit)}" for hit in near[:1])
        return replace(
            self._draft,
            lines=lines,
            notes=[*self._draft.notes, *self._notes(spacing, left_out=len(self._rare) - len(near))],
            summary=", ".join(filter(None, [self._draft.summary, feet, *sights])),
            extras={**self._draft.extras, "world": self._meta(spacing, kinds)},
        )

    def _notes(self, spacing: Spacing | None, left_out: int) -> list[str]:
        if spacing == SPACINGS[-1]:
            return []
        lacks = ["coarsened" if spacing else "no cells fit"]
        if left_out:
            lacks.append(f"{left_out} more rare")
        if self._sector != GRID.box:
            return [f"{', '.join(lacks)}; crop a smaller box"]
        example = IDS[self._scan.ray[self._near[0]]] if self._near else 100 * HORIZON
        return [f"{', '.join(lacks)}; to zoom on an id, crop ref={self._call.look_id}c{example}"]

    def _meta(self, spacing: Spacing | None, kinds: Sequence[int]) -> dict[str, object]:
        legend = {self._codes[index]: self._scan.kinds[index] for index in kinds}
        return {
            "feet": [at / MM for at in self._scan.state.pose.feet_mm],
            "sector": list(self._sector),
            "spacing": spacing and list(spacing),
            "legend": {code: {"name": kind.name, "colour": f"#{colour_of(kind)}"} for code, kind in legend.items()},
        }

    def _rows(self, spacing: Spacing) -> dict[int, Integers]:
        """The rays to print, by row. Spacing is counted from the horizon, or from the row nearest to it."""
        rays, top = rays_in(self._sector)[:, :: spacing.columns], self._sector.y0
        anchor = min(max(HORIZON, top), self._sector.y1 - 1)
        rows = (row for row in range(top, self._sector.y1) if (row - anchor) % spacing.rows == 0)
        return {row: rays[row - top, : None if 0 < row < GRID.height - 1 else 1] for row in rows}

    def _line(self, row: int, rays: Integers) -> str:
        cells, words, previous = self._cells, [f"{(HORIZON - row) * ROW_DEGREES:+}:".replace("+0", "0")], ""
        for ray in rays.tolist():
            if cells[ray] != previous:
                previous = cells[ray]
                words.append(previous + _PRINTED_IDS[ray])
        return " ".join(words)

    def _hits_of(self, rays: Integers) -> NDArray[np.bool_]:
        chosen = np.zeros(len(IDS), np.bool_)
        chosen[rays] = True
        return chosen[self._scan.ray]

    def _token(self, hit: int) -> str:
        kind, metres, face, ray = (
            int(part[hit]) for part in (self._scan.kind, self._scan.metres, self._scan.face, self._scan.ray)
        )
        return hit_words(self._codes[kind], metres, face) + _PRINTED_IDS[ray]

    def _where(self, hit: int) -> str:
        return joined(self._scan.positions[hit].tolist())

    @cached_property
    def _legend(self) -> list[str]:
        fixed = {FAR: f"nothing within {REACH}m", UNLOADED: "unloaded"}
        kinds = zip(self._codes, self._scan.kinds, strict=True)
        return [f"{code}={fixed.get(kind) or named(kind)}" for code, kind in kinds]

    @cached_property
    def _cells(self) -> list[str]:
        """By ray, without ids."""
        scan, shape = self._scan, (len(self._scan.kinds), SIDE, len(FACES), 2)
        keys = np.ravel_multi_index((scan.kind, scan.metres, scan.face, scan.last), shape)
        distinct, index = np.unique(keys, return_inverse=True)
        parts = np.transpose(np.unravel_index(distinct, shape)).tolist()
        words = [hit_words(self._codes[kind], metres, face) + ("/", " ")[last] for kind, metres, face, last in parts]
        return "".join(map(words.__getitem__, index.tolist())).split()


_PRINTED_IDS = [f"{row}{column:02}" for row, column in zip(ROWS.tolist(), COLUMNS.tolist(), strict=True)]


def _resolution(spacing: Spacing) -> str:
    return f"rays {spacing.columns * COLUMN_DEGREES:g} by {spacing.rows * ROW_DEGREES} degrees apart"
