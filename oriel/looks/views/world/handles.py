"""From what a call names in a world to what it means: a box to a sector, and a cell's token to its block."""

import re

import numpy as np

from oriel.base.errors import OrielError
from oriel.base.geometry import Box, Region
from oriel.base.text import quoted
from oriel.looks.context import Call
from oriel.looks.select import shown_name
from oriel.looks.views.world.stored import codes_of, scan_at
from oriel.looks.views.world.wording import hit_words, joined, named
from oriel.store import timeline
from oriel.store.audit import ShownFrame
from oriel.store.timeline import Frame
from oriel.world.blocks import UNLOADED, Target
from oriel.world.rays import FACES, GRID, IDS, RAY_AT
from oriel.world.scan import FAR, Scan
from oriel.world.state import REACH

AROUND = 3  # Cells on each side of the one that a crop is about: 49 fit a crop's ceiling even with layers.
_TOKEN = re.compile(r"(?:([0-9]{0,15})c)?([0-9]{1,6})|(.*[a-z])([0-9]{1,6})")


def shown_frame(frame: Frame, sector: Box = GRID.box) -> ShownFrame:
    return ShownFrame(frame.deck.name, frame.at_us, frame.source, GRID, sector, sector)


def sector_of(region: Region | None) -> Box:
    """A world's pixels are its cells. Columns wrap around, so 44 to 52 and -4 to 4 both face north."""
    if not region:
        return GRID.box
    box = region.box(GRID.box)
    top, bottom = max(box.y0, 0), min(box.y1, GRID.height)
    if top >= bottom or not -GRID.width <= box.x0 < min(box.x1, GRID.width):
        raise OrielError(
            f"box={region} is outside the panorama. Give columns (0 north, 12 east) and rows (0 up, 18 level) "
            f"within native:{GRID.box}."
        )
    left = box.x0 % GRID.width
    return Box(left, top, left + min(box.size.width, GRID.width), bottom)


def sector_around(cell: int) -> Box:
    _ray_of(cell)
    row, column = divmod(cell, 100)
    left, right = (column - AROUND, column + AROUND + 1) if 0 < row < GRID.height - 1 else (0, GRID.width)
    reach = AROUND if 0 < row < GRID.height - 1 else 1
    return sector_of(Region((left, row - reach, right, row + reach + 1), "native"))


def _ray_of(cell: int) -> int:
    if cell not in IDS:
        raise OrielError(
            f"There is no cell {cell}: an id is a row, 0 to 36, and then a column, 00 to 47. Use one as it was printed."
        )
    return int(RAY_AT[divmod(cell, 100)])


def target_of(call: Call, look_id: int, frame: Frame, token: str) -> Target:
    """Refused unless the block is still what the token says."""
    scan = scan_at(call.store, frame)
    hit = _hit(call, scan, look_id, token)
    kind, (x, y, z) = scan.kinds[scan.kind[hit]], scan.positions[hit].tolist()
    if kind in (FAR, UNLOADED):
        what = f"nothing within {REACH}m" if kind == FAR else "unloaded space"
        raise OrielError(f"Cell {quoted(token)} of look {look_id} ends in {what}. Choose a cell that shows a block.")
    # What is there now may be out of sight, so it is not named.
    now = scan_at(call.store, _current(call, frame, look_id)).state.block_at((x, y, z))
    if now == UNLOADED or now.name != kind.name:
        fate = f"is unloaded or over {REACH}m away" if now == UNLOADED else f"is no longer {named(kind)}"
        raise OrielError(f"Cell {quoted(token)} of look {look_id} is stale: {joined((x, y, z))} {fate}. Look again.")
    return Target(kind.name, (x, y, z), FACES[scan.face[hit]])


def _hit(call: Call, scan: Scan, look_id: int, token: str) -> int:
    """The last layer that the token names. A bare id names the last block on its ray."""
    found = _TOKEN.fullmatch(str(token).strip().strip("\"'`,;.").lower())
    if not found or int(found[1] or look_id) != look_id:
        raise OrielError(f"{quoted(str(token))} is not a cell of look {look_id}. Give one as printed, like st6w1812.")
    hits = np.flatnonzero(scan.ray == _ray_of(int(found[2] or found[4]))).tolist()
    if not found[3]:
        return int(next((hit for hit in reversed(hits) if scan.of_block[hit]), hits[-1]))
    codes = codes_of(call.store, scan.kinds)
    layers = {hit_words(codes[scan.kind[hit]], scan.metres[hit], scan.face[hit]): hit for hit in hits}
    if not layers.keys() >= {*found[3].split("/")}:
        printed = quoted("/".join(layers) + found[4])
        raise OrielError(
            f"Look {look_id} has no cell {quoted(token)}: that one reads {printed}. Give the look_id that printed it."
        )
    return int(layers[found[3].rpartition("/")[2]])


def _current(call: Call, frame: Frame, look_id: int) -> Frame:
    newest = timeline.newest_frame(call.store, frame.deck) if frame.deck.writer else None
    if not newest or newest.source != frame.source or call.pause_note():
        raise OrielError(
            f"Deck {shown_name(frame.deck.name)} of session {frame.deck.session} is not being recorded, so the cells "
            f"of look {look_id} cannot be checked against the world as it is. Look again once it is."
        )
    return newest
