"""A state as a frame: a picture of its panorama, one pixel a cell. The state is the frame's payload."""

import colorsys
import re
import zlib

import numpy as np

from oriel.picture.planes import Pixels
from oriel.world.blocks import UNLOADED, Block
from oriel.world.rays import RAY_AT
from oriel.world.scan import FAR, scan
from oriel.world.state import REACH, State

DIMMING = 0.7  # Of its brightness, a block at the limit of reach loses this much.
_NATURAL = {
    "air": "cfe6f5", "water": "3f76e4", "lava": "ff6a00", "leaves": "2f8f3a", "grass": "79b851", "dirt": "96693f",
    "log": "7a5a32", "planks": "c09a5b", "sand": "e3d6a3", "stone": "9a9a9a", "snow": "f5f8fa", "torch": "ffd83d",
}  # fmt: skip


def colour_of(kind: Block) -> str:
    """As hex RGB. A name that suggests no colour gets one from its hash."""
    if kind in (FAR, UNLOADED):
        return "16202e" if kind == FAR else "c000c0"
    words = re.findall(r"[a-z]+", kind.name.lower().removesuffix("_block"))
    if words and words[-1] in _NATURAL:
        return _NATURAL[words[-1]]
    hue = zlib.crc32(kind.name.encode(errors="replace")) / 2**32
    return bytes(round(255 * part) for part in colorsys.hsv_to_rgb(hue, 0.65, 0.95)).hex()


def pixels_of(state: State) -> Pixels:
    """As BGRA."""
    seen = scan(state)
    nearest = np.append(True, seen.last[:-1])
    bgra = np.array([[*bytes.fromhex(colour_of(kind))[::-1], 255] for kind in seen.kinds])[seen.kind]
    shaded = bgra * np.where(seen.of_block, 1 - DIMMING * np.minimum(seen.metres / REACH, 1), 1)[:, None]
    pixels: Pixels = (0.65 * shaded[nearest] + 0.35 * shaded[seen.last]).astype(np.uint8)[RAY_AT]
    return pixels
