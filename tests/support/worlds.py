"""Worlds to push, a slow and plain ray-marcher to check against, and a reader of the printed cells."""

import math
import re

import numpy as np

from oriel.world import AIR, UNLOADED, Block

PALETTE = [
    *(AIR, Block("stone"), Block("iron_ore"), Block("glass", see_through=True), UNLOADED),
    *(Block(name, see_through=True, solid=False) for name in ("water", "torch")),
    Block("lava", solid=False),
]
EMPTY, STONE, ORE, GLASS, UNKNOWN, WATER, TORCH, LAVA = range(len(PALETTE))
CELLS = [(0, 0), *((row, column) for row in range(1, 36) for column in range(48)), (36, 0)]
FEET = (10.5, 1, 10.5)


def room():
    """21 blocks across and 5 high, with walls. From `FEET`, the east wall's face is 9.5 m away."""
    blocks = np.full((21, 7, 21), STONE, np.uint8)
    blocks[1:-1, 1:-1, 1:-1] = EMPTY
    return blocks


def random_world(seed, shape=(70, 40, 70)):
    random = np.random.default_rng(seed)
    shares = np.array([0, 8, 1, 4, 0.5, 4, 2, 0.5]) / 20 * random.choice([0.03, 0.15, 0.4])
    shares[random.choice([EMPTY, EMPTY, WATER])] += 1 - shares.sum()
    return random.choice(len(PALETTE), shape, p=shares).astype(np.uint8)


def direction(row, column):
    bearing, pitch = math.radians(7.5 * column), math.radians(90 - 5 * row)
    exact = math.sin(bearing) * math.cos(pitch), math.sin(pitch), -math.cos(bearing) * math.cos(pitch)
    return [round(part * 2**16) for part in exact]


def voxels(eyes_mm, way):
    """Each block on a ray for 32 m, with the face entered and the point of entry. All comparisons are of integers."""
    block = [at // 1000 for at in eyes_mm]
    yield tuple(block), "i", eyes_mm
    for _ in range(3 * 33):  # No ray crosses more faces in 32 m.
        best = None
        for axis in (axis for axis in range(3) if way[axis]):
            gap, speed = abs((block[axis] + (way[axis] > 0)) * 1000 - eyes_mm[axis]), abs(way[axis])
            if not best or gap * best[2] < best[1] * speed:
                best = axis, gap, speed
        axis, gap, speed = best
        if gap * 2**16 >= 32_000 * speed:
            return
        block[axis] += 1 if way[axis] > 0 else -1
        point = [at + part * gap / speed for at, part in zip(eyes_mm, way, strict=True)]
        yield tuple(block), ("ew", "tb", "sn")[axis][way[axis] > 0], point
    raise AssertionError("The ray did not end.")


def reference(blocks, feet, origin=(0, 0, 0), eye_height=1.62):
    """By row and column, each layer's name, exact distance, face and position."""
    feet_mm = [round(at * 1000) for at in feet]
    eyes_mm = [feet_mm[0], feet_mm[1] + round(eye_height * 1000), feet_mm[2]]
    cells = {}
    for cell in CELLS:
        layers, passed = [], []
        for position, face, point in voxels(eyes_mm, direction(*cell)):
            index = [at - low for at, low in zip(position, origin, strict=True)]
            inside = all(0 <= at < side for at, side in zip(index, blocks.shape, strict=True))
            kind = PALETTE[blocks.item(*index)] if inside else UNLOADED
            entered = passed and kind != passed[-1] and all(layer[0] != kind.name for layer in layers)
            immersed = len(passed) > 1 and passed[0] == passed[1]
            if kind == AIR:
                entered = entered and immersed and len(set(passed)) == 1
            if not kind.see_through or (entered and not (immersed and kind == passed[0])):
                layers.append((kind.name, math.dist(point, feet_mm) / 1000, face, position))
            if not kind.see_through:
                break
            passed.append(kind)
        else:
            layers.append(("far", None, None, None))
        cells[cell] = layers
    return cells


def tokens(answer):
    """By row and column, as printed."""
    rows = [line.split()[1:] for line in answer.text.splitlines() if re.match(r"[-+]?[0-9]+: ", line)]
    return {divmod(int(re.search("[0-9]+$", token)[0]), 100): token for row in rows for token in row}


def read_cells(answer):
    """Every cell of a whole panorama, from its text alone: each layer's name, distance and face."""
    names = {"?": "unloaded", **dict(re.findall(r'([a-z]+)="(\w+)"', answer.text))}
    printed, cells = tokens(answer), {}
    for cell in CELLS:
        if cell in printed or not cell[1]:
            layers = [re.match(r"([a-z?]+?)([0-9]+)([a-z])|far", layer) for layer in printed[cell].split("/")]
        cells[cell] = [(names[one[1]], int(one[2]), one[3]) if one[1] else ("far", None, None) for one in layers]
    return cells


def body(answer):
    """All but the look's id and time, and the cost that follows from them."""
    return re.sub(r"ref=[0-9]+", "ref=", "\n".join(answer.text.splitlines()[1:-1]))
