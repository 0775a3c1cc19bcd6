"""From a cell's token back to its block, provided that the block is still what the token says."""

import re

import numpy as np

from oriel.base.errors import OrielError
from oriel.base.text import quoted
from oriel.looks.arguments import Ref
from oriel.looks.context import Call
from oriel.looks.refs import resolve
from oriel.looks.select import shown_name
from oriel.looks.worlds import is_world
from oriel.store import timeline
from oriel.store.timeline import Frame
from oriel.world.answers import ray_of
from oriel.world.blocks import UNLOADED, Target
from oriel.world.codes import codes_of
from oriel.world.rays import FACES
from oriel.world.reading import scan_at
from oriel.world.scan import FAR, Scan
from oriel.world.state import REACH
from oriel.world.wording import hit_words, joined, named

_TOKEN = re.compile(r"(?:([0-9]{0,15})c)?([0-9]{1,6})|(.*[a-z])([0-9]{1,6})")


def target_of(call: Call, look_id: int, token: str) -> Target:
    referent = resolve(call, Ref(look_id, ""), None, ())
    if not is_world(frame := referent.frame(call, referent.whole_frames()[0])):
        raise OrielError(f"Look {look_id} shows a picture, not a world. Give the look_id that printed the cell.")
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
    hits = np.flatnonzero(scan.ray == ray_of(int(found[2] or found[4]))).tolist()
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
    if not (newest and is_world(newest)) or call.pause_note():
        raise OrielError(
            f"Deck {shown_name(frame.deck.name)} of session {frame.deck.session} is not being recorded, so the cells "
            f"of look {look_id} cannot be checked against the world as it is. Look again once it is."
        )
    return newest
