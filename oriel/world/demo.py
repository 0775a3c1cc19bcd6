"""`demo-world`: a generated forest with a pond and a mine, and a walker who goes round it placing torches."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oriel.world.blocks import AIR, Block
from oriel.world.pushing import state_of
from oriel.world.state import State

PALETTE = [
    AIR,
    *map(Block, ("stone", "dirt", "grass_block", "sand", "oak_log", "coal_ore", "iron_ore", "chest")),
    *(Block(name, see_through=True) for name in ("oak_leaves", "glass")),
    *(Block(name, see_through=True, solid=False) for name in ("water", "torch", "poppy")),
]
INDEX = {block.name: index for index, block in enumerate(PALETTE)}
ORIGIN, SHAPE = (-64, 40, -64), (128, 72, 128)
GROUND = 64  # Where the feet are on the path.
PATH_RADIUS = 20
LAP_SECONDS = 40
TORCHES = 8  # On each lap.


def walked(blocks: NDArray[np.uint8], seconds: float) -> State:
    """The walker goes clockwise from the north of the path. One lap sets torches beside it, and the next takes them."""
    laps, part = divmod(seconds / LAP_SECONDS, 1)
    for number in range(TORCHES):
        x, z = on_circle(number / TORCHES, PATH_RADIUS + 1)
        lit = (number / TORCHES < part - 0.01) != (laps % 2 == 1)
        blocks[_at(math.floor(x), GROUND, math.floor(z))] = INDEX["torch" if lit else "air"]
    x, z = on_circle(part, PATH_RADIUS)
    return state_of(blocks, PALETTE, (x, GROUND, z), ORIGIN, facing=360 * part + 90)


def forest(seed: int = 0) -> NDArray[np.uint8]:
    random = np.random.default_rng(seed)
    x, y, z = np.ogrid[*(slice(low, low + side) for low, side in zip(ORIGIN, SHAPE, strict=True))]
    off_path = np.clip((abs(np.hypot(x, z) - PATH_RADIUS) - 3) / 8, 0, 1)
    hills = 3 + sum(1.5 * np.sin(x * across + z * along + phase * 20) for across, along, phase in _waves(random))
    surface = np.rint(GROUND + off_path * np.where(np.hypot(x, z) < PATH_RADIUS, -6, hills))
    layers = {
        "stone": y < surface - 3,
        "sand": (y < surface) & (surface < GROUND) & (np.hypot(x, z) < PATH_RADIUS),
        "dirt": y < surface - 1,
        "grass_block": y < surface,
        "water": (y < GROUND - 1) & (np.hypot(x, z) < PATH_RADIUS),
    }
    blocks = np.select([*layers.values()], [INDEX[name] for name in layers], INDEX["air"]).astype(np.uint8)
    for name, share in (("coal_ore", 0.03), ("iron_ore", 0.015)):
        blocks[(blocks == INDEX["stone"]) & (random.random(SHAPE) < share)] = INDEX[name]
    for east, south in random.integers(-60, 60, (260, 2)).tolist():
        if math.hypot(east, south) > PATH_RADIUS + 4:
            ground = int(surface[east - ORIGIN[0], 0, south - ORIGIN[2]])
            _plant(blocks, east, ground, south, height=int(random.choice([0, 4, 5, 6])))
    _dig_mine(blocks)
    return blocks


def _waves(random: np.random.Generator) -> NDArray[Any]:
    return random.uniform(-0.2, 0.2, (3, 3))


def _plant(blocks: NDArray[np.uint8], x: int, y: int, z: int, height: int) -> None:
    """A tree, or with no height a flower."""
    i, j, k = _at(x, y, z)
    if not height:
        blocks[i, j, k] = INDEX["poppy"]
        return
    for spread, low, high in ((2, height - 2, height), (1, height, height + 2)):
        crown = blocks[i - spread : i + spread + 1, j + low : j + high, k - spread : k + spread + 1]
        crown[crown == INDEX["air"]] = INDEX["oak_leaves"]
    blocks[i, j : j + height, k] = INDEX["oak_log"]


def _dig_mine(blocks: NDArray[np.uint8]) -> None:
    """A short tunnel into a crag east of the path, with a chest at its end."""
    i, j, k = _at(PATH_RADIUS + 3, GROUND, 0)
    blocks[i : i + 12, j - 1 : j + 6, k - 5 : k + 6] = INDEX["stone"]
    blocks[i : i + 9, j : j + 3, k - 1 : k + 2] = INDEX["air"]
    blocks[i, j + 1, k + 3 : k + 5] = INDEX["coal_ore"]
    blocks[i + 4, j + 1, k - 2] = blocks[i + 9, j + 1, k] = INDEX["iron_ore"]
    blocks[i + 8, j, k + 1] = INDEX["chest"]


def on_circle(turns: float, radius: float) -> tuple[float, float]:
    return radius * math.sin(turns * math.tau), -radius * math.cos(turns * math.tau)


def _at(x: int, y: int, z: int) -> tuple[int, int, int]:
    return x - ORIGIN[0], y - ORIGIN[1], z - ORIGIN[2]
