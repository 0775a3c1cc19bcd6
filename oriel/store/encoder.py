"""Encoding recorded frames, each as one packet at once: a patch if little has changed, and otherwise H.264."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import av
import numpy as np
from av.video.frame import PictureType
from av.video.reformatter import ColorRange

from oriel.base.clock import SECOND_US
from oriel.base.geometry import Size
from oriel.change.damage import Damage, area_of
from oriel.picture.payload import FramePayload, with_payload
from oriel.picture.planes import Picture
from oriel.store.codec import Codec
from oriel.store.patches import Patch, patch_between, patch_packet

TIME_BASE = Fraction(1, 1000)
END_MARK = b"\0\0\1\x0c\xff\x80"  # A filler unit, which decoders skip.

_COMMON = (
    "keyint=infinite:scenecut=0:"  # Keyframes are placed below.
    "slices=4:"  # A reader decodes these on several cores.
    "qcomp=1:ipratio=1:psy=0:"  # One quality for all frames, or x264 polishes still text again and again.
    "aq-mode=1:qpmin=16"  # Finer steps in flat areas keep their colour within 3 levels.
)
# The wide search follows scrolling, which halves the bytes. The cap keeps 11 px coloured text legible.
_SCREEN = f"{_COMMON}:crf=26:qpmax=29:me=umh:merange=96:partitions=i4x4"
_CAMERA = f"{_COMMON}:crf=26:qpmax=30"

# A seek decodes from the last keyframe, and a keyframe of text costs as much as hundreds of keystrokes. So one is
# due after the longest run of cheap frames, and sooner as the frames since the last grow to its own size.
SHORTEST_RUN, LONGEST_RUN = 16, 44
# Patches are far quicker to read, so a run of them goes on until they take as long as this many video frames.
PATCH_EFFORT = 12
PATCH_PIXELS, MOVED_PIXEL, PATCHED_PIXEL = 50_000, 0.6, 3  # In the pixels of a video frame that take as long.
RUN_US = 20 * SECOND_US  # After `LONGEST_RUN` frames, one comes by then, as other players show no patches.

SMALL_PICTURE = 640 * 480  # Its video frames are cheap, and any player shows them.
PATCH_SHARE = 0.25  # Of the picture, at most.
CUT_SHARE = 0.33  # A change of this much, after patches, is another window or page.
# Text takes fewer bytes as a patch than as video, and a photograph takes many times more. So each patch has an
# allowance, and may also spend what those before it have saved, up to a limit for each pixel of the picture.
PATCH_BYTES, PIXEL_BYTES, SAVED_BYTES = 1000, 0.15, 0.03
KEYFRAME_RATE = 2  # Nor is a pixel allowed more than this many times its bytes in a keyframe: dithering would be.
RETRY_US = SECOND_US  # After a patch has proved too dear, none nearly so large is tried for this long.


def encodable(picture: Picture) -> Picture:
    """H.264 has no odd sizes in 4:2:0."""
    odd = picture.size.width % 2 or picture.size.height % 2
    return picture.rendered() if odd and picture.subsampled else picture


@dataclass
class _Run:
    """A keyframe and what has followed it."""

    began_us: int
    keyframe_bytes: int
    video_frames: int = 1
    patches: int = 0
    bytes: int = 0
    patch_effort: float = 0
    """Of the patches since the last video frame, which are all that a reader applies."""

    @property
    def frames(self) -> int:
        return self.video_frames + self.patches

    def is_over(self, at_us: int) -> bool:
        effort = self.video_frames + self.patch_effort
        is_ripe = effort >= SHORTEST_RUN and effort / LONGEST_RUN + self.bytes / self.keyframe_bytes >= 1
        is_old = self.frames >= LONGEST_RUN and at_us - self.began_us >= RUN_US
        return is_ripe or is_old or self.patch_effort >= PATCH_EFFORT


class _PatchBudget:
    """Says which changes are worth keeping as patches."""

    def __init__(self, size: Size) -> None:
        self._area = size.area
        self._saved = SAVED_BYTES * size.area
        self._refused_area = self._retry_us = 0

    def packed(self, patch: Patch, picture: Picture, at_us: int, keyframe_bytes: int) -> bytes | None:
        area = area_of(patch.boxes)
        if area > PATCH_SHARE * self._area or (at_us < self._retry_us and 2 * area > self._refused_area):
            return None
        packed = patch.packed(picture)
        pixel_bytes = min(PIXEL_BYTES, KEYFRAME_RATE * keyframe_bytes / self._area)
        left = self._saved + PATCH_BYTES + pixel_bytes * area - len(packed)
        if left < 0:
            self._refused_area, self._retry_us = area, at_us + RETRY_US
            return None
        self._saved = min(left, SAVED_BYTES * self._area)
        return packed


class Encoder:
    """Encodes pictures of one size, layout and colour space."""

    def __init__(self, like: Picture) -> None:
        self._format = _format_of(like)
        self._layout = layout = "yuv420p" if like.subsampled else "yuv444p"
        self._codec = av.CodecContext.create("libx264", "w")
        self._codec.width, self._codec.height = like.size
        self._codec.pix_fmt = layout
        self._codec.time_base = TIME_BASE
        self._codec.framerate = Fraction(25)  # Only the rate control reads this.
        self._codec.colorspace = like.colours.matrix
        self._codec.color_range = ColorRange.JPEG if like.colours.full_range else ColorRange.MPEG
        self._codec.thread_count = 1
        self._codec.options = {
            "preset": "ultrafast",
            "tune": "zerolatency",
            "forced-idr": "1",
            "x264-params": _CAMERA if like.subsampled else _SCREEN,
        }
        self._last, self._count = like, 0
        self._run = _Run(0, 1)
        self._budget = _PatchBudget(like.size)
        self._payload: FramePayload | None = None

    def accepts(self, picture: Picture) -> bool:
        return _format_of(picture) == self._format

    def encode(
        self,
        picture: Picture,
        at_us: int,
        damage: Damage | None = None,
        *,
        keyframe: bool,
        payload: FramePayload | None = None,
    ) -> "av.Packet[Any]":
        """With `damage`, the picture is exact, and is the same as the last outside those boxes."""
        before, self._last, run = self._last, picture, self._run
        keyframe = keyframe or run.is_over(at_us)
        if damage and not (keyframe or payload) and picture.size.area > SMALL_PICTURE:
            patch = patch_between(before, picture, damage)
            if packed := self._budget.packed(patch, picture, at_us, run.keyframe_bytes):
                return self._patched(patch, packed)
            is_large = area_of(damage) >= CUT_SHARE * picture.size.area
            keyframe = is_large and run.patch_effort > 0 and run.frames >= SHORTEST_RUN // 4
        packet = self._encoded(PictureType.I if keyframe else PictureType.P)
        if self._is_a_cut(packet):
            packet = self._encoded(PictureType.I)  # Nothing after a keyframe misses the packet that it replaces.
        if payload:
            packet = with_payload(packet, payload.packed(after=None if packet.is_keyframe else self._payload))
        self._payload = payload
        if packet.is_keyframe:
            self._run = _Run(at_us, packet.size)
        else:
            run.video_frames += 1
            run.bytes += packet.size
            run.patch_effort = 0
        return packet

    def copied(self, packed: bytes) -> "av.Packet[Any]":
        """A patch that is packed already, as the next packet. After it, `encode` must be given no damage."""
        return patch_packet(packed, self._last.size, self._run.video_frames)

    def ending(self) -> "av.Packet[Any]":
        """The last picture again, as video, marked as no frame of its own. The next one must be a keyframe."""
        return av.Packet(bytes(self._encoded(PictureType.P)) + END_MARK)

    def _patched(self, patch: Patch, packed: bytes) -> "av.Packet[Any]":
        run, size = self._run, self._last.size
        run.patches += 1
        run.bytes += len(packed)
        effort = PATCH_PIXELS + MOVED_PIXEL * patch.moved.area + PATCHED_PIXEL * area_of(patch.boxes)
        run.patch_effort += effort / size.area
        return self.copied(packed)

    def _encoded(self, kind: PictureType) -> "av.Packet[Any]":
        # The frame borrows the planes, which NumPy lends only if they could be written to.
        planes = tuple(np.require(plane, requirements="W") for plane in self._last.planes)
        frame = av.VideoFrame.from_dlpack(planes, self._layout)
        self._count += 1
        frame.pts, frame.time_base = self._count, TIME_BASE  # The segment gives each packet its real time.
        frame.pict_type = kind
        (packet,) = self._codec.encode(frame)
        return packet

    def _is_a_cut(self, packet: "av.Packet[Any]") -> bool:
        """A window switch costs nearly as much as a keyframe, so it may as well be one."""
        outlier = packet.size > max(self._run.bytes, self._run.keyframe_bytes / 2)
        return outlier and not packet.is_keyframe and self._run.frames >= SHORTEST_RUN // 4


def _format_of(picture: Picture) -> object:
    return picture.size, picture.subsampled, picture.colours


def recorded_codec(size: Size) -> str:
    return Codec("h264", sliced=True, settings=size._asdict()).to_json()
