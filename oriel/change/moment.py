"""What change detection yields, and the signatures by which near-duplicates are told without pixels."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import cv2
import numpy as np

from oriel.base.geometry import Box, Size
from oriel.picture.planes import Picture, Pixels, shrunk
from oriel.picture.sheet import view_of

ChangeKind = Literal["local", "motion", "scene"]
MomentKind = Literal["flash", "local", "motion", "scene"]


@dataclass(frozen=True)
class Change:
    """News in one frame. A frame with none is unchanged, whatever carets, clocks and noise did."""

    at_us: int
    kind: ChangeKind
    box: Box


@dataclass(frozen=True)
class Moment:
    """Something that appeared on a deck. A `flash` also went again."""

    number: int
    """Names it within one tracker's run. A later moment with the same number replaces it."""
    kind: MomentKind
    began_us: int
    ended_us: int | None
    """None while it is still there."""
    shown_us: int
    """When the frame that shows it best began."""
    box: Box
    frame_size: Size
    weight: float
    """How much it deserves a tile, from 1 for a clear message to 0 for one that has been taken back."""
    signature: bytes
    """Tells near-duplicates apart."""


@dataclass(frozen=True)
class Tile:
    """A moment's pixels: `box` of the frame at its `shown_us`, perhaps scaled down."""

    box: Box
    picture: Picture


@dataclass
class Detections:
    changes: list[Change] = field(default_factory=list)
    moments: list[Moment] = field(default_factory=list)
    tiles: dict[int, Tile] = field(default_factory=dict)
    """By moment number. A moment that is reported again keeps its tile unless it is given another."""


LUMA_BLOCKS, CHROMA_BLOCKS = Size(32, 18), Size(8, 4)
BLOCK_STEP = 6  # Levels by which a block must differ to count. Codec noise moves one by up to 3.
DETAIL_SIDE = 8  # Pixels. One other digit moves a block of this size by more than `BLOCK_STEP`.
MAX_DETAIL_BLOCKS = 640


def frame_signature(picture: Picture) -> bytes:
    blocks = (LUMA_BLOCKS, CHROMA_BLOCKS, CHROMA_BLOCKS)
    return b"".join(shrunk(plane, size).tobytes() for plane, size in zip(picture.planes, blocks, strict=True))


def signature_of(picture: Picture, box: Box) -> bytes:
    return (
        frame_signature(picture) if view_of(box, picture.size).size == picture.size else detail_signature(picture, box)
    )


def frames_apart(moments: Sequence[Moment], other: Moment) -> list[float]:
    """The share of blocks in which each of some whole frames differs from another."""
    signatures = np.frombuffer(b"".join(moment.signature for moment in moments), np.uint8)
    blocks = np.frombuffer(other.signature, np.uint8).astype(np.int16)
    differs = abs(signatures.reshape(-1, len(blocks)) - blocks) > BLOCK_STEP
    luma, chroma = differs[:, : LUMA_BLOCKS.area], differs[:, LUMA_BLOCKS.area :]
    return list(np.maximum(luma.mean(axis=1), chroma.mean(axis=1)).tolist())


def detail_signature(picture: Picture, box: Box) -> bytes:
    """The box's mean colour, and its luma in blocks that are fixed to the frame, so that two boxes can be compared."""
    side, blocks = _blocks(box)
    colour = bytes(round(cv2.mean(plane)[0]) for plane in picture.crop(box).planes[1:])
    if not blocks.area:
        return colour
    return colour + shrunk(picture.y[Box(*(side * edge for edge in blocks)).slices], blocks.size).tobytes()


def same_detail(one: Moment, other: Moment) -> bool:
    """Whether two zoomed moments look the same where their boxes overlap."""
    (side, blocks), (other_side, other_blocks) = _blocks(one.box), _blocks(other.box)
    shared = blocks.overlap(other_blocks)
    colours = zip(one.signature[:2], other.signature[:2], strict=True)
    if side != other_side or not shared.area or any(abs(mine - theirs) > BLOCK_STEP for mine, theirs in colours):
        return False
    return cv2.norm(_luma(one, blocks, shared), _luma(other, other_blocks, shared), cv2.NORM_INF) <= BLOCK_STEP


def _blocks(box: Box) -> tuple[int, Box]:
    """The side of a box's blocks, and those that lie wholly inside it."""
    side = DETAIL_SIDE
    while box.area > MAX_DETAIL_BLOCKS * side * side:
        side *= 2
    return side, Box(-(-box.x0 // side), -(-box.y0 // side), box.x1 // side, box.y1 // side)


def _luma(moment: Moment, blocks: Box, part: Box) -> Pixels:
    luma = np.frombuffer(moment.signature, np.uint8, offset=2).reshape(blocks.size.height, blocks.size.width)
    return luma[part.moved(-blocks.x0, -blocks.y0).slices]
