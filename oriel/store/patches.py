"""Patches: small changes to a screen, kept without loss, since a video frame costs the same however little changed.

A patch moves one box up or down, as scrolling does, and then replaces the pixels of a few boxes. Its packet is an
H.264 picture that only repeats the last, so any player gets past it, with the patch as its payload: one Zstandard
frame of `_MOVE`, a count, that many `_BOX`es, and each box's rows of Y, Cb and Cr triples.
"""

import struct
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import av
import cv2
import numpy as np

from oriel.base.geometry import Box, Size
from oriel.change.damage import Damage, area_of, bands, boxes_of, extent, gathered
from oriel.picture.payload import payload_in, with_payload
from oriel.picture.planes import Picture, plane_pixels

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_MOVE = struct.Struct("<4HhB")  # Where the moved pixels land, how far down they have come, and the count of boxes.
_BOX = struct.Struct("<4H")
_REPEAT = b"\0\0\0\1\x01"  # A slice that no other picture refers to, which the encoder never makes.
_CHECKED: dict[int, int] = {zstd.CompressionParameter.checksum_flag: 1}  # A rebuild has no row to check it against.
_NOWHERE = Box(0, 0, 0, 0)

SCROLL_AREA, SCROLL_HEIGHT = 4000, 48  # Less is not searched for a scroll.
SCROLL_QUORUM = 6  # Rows that have moved by the same distance.


class Patch(NamedTuple):
    """What has to be done to a picture to make the next."""

    boxes: Damage
    moved: Box = _NOWHERE
    down: int = 0

    def packed(self, after: Picture) -> bytes:
        head = [_MOVE.pack(*self.moved, self.down, len(self.boxes)), *(_BOX.pack(*box) for box in self.boxes)]
        # Side by side, the three planes of a letter that comes again are one match for the compressor.
        pixels = (cv2.merge(after.crop(box).planes).data for box in self.boxes)
        return zstd.compress(b"".join([*head, *pixels]), options=_CHECKED)


def patch_between(before: Picture, after: Picture, damage: Damage) -> Patch:
    large = [box for box in damage if box.area >= SCROLL_AREA]
    if not large or not (down := _scroll(before, after, pane := extent(large))):
        return Patch(damage)
    moved = pane.overlap(pane.moved(0, down))
    outside = (part for box in damage for part in box.without(moved))
    boxes = gathered([*_unexplained(before, after, moved, down), *outside])
    return Patch(boxes, moved, down) if area_of(boxes) < area_of(damage) else Patch(damage)


def patch_packet(packed: bytes, size: Size, frames: int) -> "av.Packet[Any]":
    """`frames` counts the video frames from the last keyframe on. The slice suits the parameters that x264 writes."""
    blocks = -(-size.width // 16) * -(-size.height // 16)
    # A P slice from block 0, its frame number, no new references or quantiser, no deblocking, and all blocks skipped.
    bits = f"{_golomb(0)}{_golomb(5)}{_golomb(0)}{frames % 16:04b}00{_golomb(0)}{_golomb(1)}{_golomb(blocks)}1"
    length = -(-len(bits) // 8)
    return with_payload(av.Packet(_REPEAT + int(bits.ljust(8 * length, "0"), 2).to_bytes(length)), packed)


def is_patch(packet: bytes) -> bool:
    return packet.startswith(_REPEAT)


class Patched:
    """A decoded frame and the patches that follow it. They are applied only when a frame is asked for."""

    def __init__(self, frame: av.VideoFrame) -> None:
        self._frame = frame
        self._packets: list[bytes] = []

    def add(self, packet: bytes) -> None:
        self._packets.append(packet)

    def frame(self) -> av.VideoFrame:
        """Raises `ValueError` if a patch is damaged."""
        old = self._frame
        new = av.VideoFrame(old.width, old.height, old.format.name)
        new.colorspace, new.color_range = old.colorspace, old.color_range
        picture = Picture(plane_pixels(new, 0), plane_pixels(new, 1), plane_pixels(new, 2))
        for index, plane in enumerate(picture.planes):
            plane[:] = plane_pixels(old, index)
        try:
            for packet in self._packets:
                _apply(zstd.decompress(payload_in(packet)), picture)
        except (zstd.ZstdError, struct.error) as error:
            raise ValueError("The patch is damaged.") from error
        self._frame, self._packets = new, []
        return new


def _apply(patch: bytes, picture: Picture) -> None:
    x0, y0, x1, y1, down, count = _MOVE.unpack_from(patch)
    if down:
        strips = list(bands(Box(x0, y0, x1, y1)))
        for plane in picture.planes:
            for strip in reversed(strips) if down > 0 else strips:
                plane[strip.slices] = plane[strip.y0 - down : strip.y1 - down, x0:x1]
    offset = _MOVE.size + count * _BOX.size
    for x0, y0, x1, y1 in _BOX.iter_unpack(patch[_MOVE.size : offset]):
        pixels = np.frombuffer(patch, np.uint8, 3 * (y1 - y0) * (x1 - x0), offset).reshape(y1 - y0, x1 - x0, 3)
        for plane, part in zip(picture.planes, cv2.split(pixels), strict=True):
            plane[y0:y1, x0:x1] = part
        offset += pixels.size


def _scroll(before: Picture, after: Picture, pane: Box) -> int:
    """How far down most of its rows have moved, or 0. A row is known by the sum of its middle, away from side bars."""
    width, height = pane.size
    if height < SCROLL_HEIGHT:
        return 0
    middle = pane._replace(x0=pane.x0 + width // 8, x1=pane.x1 - width // 4).slices
    old, new = (cv2.reduce(each.y[middle], 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel() for each in (before, after))
    _, old_rows, new_rows = np.intersect1d(old, new, return_indices=True)
    votes = np.bincount(new_rows - old_rows + height, minlength=2 * height)
    votes[height] = 0
    return int(votes.argmax()) - height if votes.max() >= SCROLL_QUORUM else 0


def _unexplained(before: Picture, after: Picture, moved: Box, down: int) -> Iterator[Box]:
    for band in bands(moved):
        pairs = list(zip(before.crop(band.moved(0, -down)).planes, after.crop(band).planes, strict=True))
        if any(cv2.norm(old, new, cv2.NORM_INF) for old, new in pairs):
            y, cb, cr = (old != new for old, new in pairs)
            yield from boxes_of(y | cb | cr, band)


def _golomb(number: int) -> str:
    digits = f"{number + 1:b}"
    return digits.zfill(2 * len(digits) - 1)
