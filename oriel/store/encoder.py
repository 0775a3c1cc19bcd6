"""Encoding recorded frames: H.264 with no delay, so that each frame is one packet at once."""

from fractions import Fraction
from typing import Any

import av
from av.video.frame import PictureType
from av.video.reformatter import ColorRange

from oriel.base.geometry import Size
from oriel.picture.payload import FramePayload, with_payload
from oriel.picture.planes import Picture, plane_pixels
from oriel.store.codec import Codec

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


def encodable(picture: Picture) -> Picture:
    """H.264 has no odd sizes in 4:2:0."""
    odd = picture.size.width % 2 or picture.size.height % 2
    return picture.rendered() if odd and picture.subsampled else picture


class Encoder:
    """Encodes pictures of one size, layout and colour space."""

    def __init__(self, like: Picture) -> None:
        self._format = _format_of(like)
        layout = "yuv420p" if like.subsampled else "yuv444p"
        self._frame = av.VideoFrame(*like.size, layout)
        self._frame.time_base = TIME_BASE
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
        self._run_frames = self._run_bytes = 0
        self._keyframe_bytes = 1
        self._payload: FramePayload | None = None

    def accepts(self, picture: Picture) -> bool:
        return _format_of(picture) == self._format

    def encode(
        self, picture: Picture, rows: slice, *, keyframe: bool, payload: FramePayload | None = None
    ) -> "av.Packet[Any]":
        """Outside these rows of each plane, the picture is the same as the last."""
        for index, plane in enumerate(picture.planes):
            plane_pixels(self._frame, index)[rows] = plane[rows]
        packet = self._encoded(PictureType.I if keyframe or self._keyframe_due() else PictureType.P)
        if self._is_a_cut(packet):
            packet = self._encoded(PictureType.I)  # Nothing after a keyframe misses the packet that it replaces.
        if payload:
            packet = with_payload(packet, payload.packed(after=None if packet.is_keyframe else self._payload))
        self._payload = payload
        if packet.is_keyframe:
            self._run_frames, self._run_bytes, self._keyframe_bytes = 1, 0, packet.size
        else:
            self._run_frames += 1
            self._run_bytes += packet.size
        return packet

    def ending(self) -> "av.Packet[Any]":
        """The last picture again, marked as no frame of its own. The next one must be a keyframe."""
        return av.Packet(bytes(self._encoded(PictureType.P)) + END_MARK)

    def _encoded(self, kind: PictureType) -> "av.Packet[Any]":
        self._frame.pts = (self._frame.pts or 0) + 1  # The segment gives each packet its real time.
        self._frame.pict_type = kind
        (packet,) = self._codec.encode(self._frame)
        return packet

    def _is_a_cut(self, packet: "av.Packet[Any]") -> bool:
        """A window switch costs nearly as much as a keyframe, so it may as well be one."""
        outlier = packet.size > max(self._run_bytes, self._keyframe_bytes / 2)
        return outlier and not packet.is_keyframe and self._run_frames >= SHORTEST_RUN // 4

    def _keyframe_due(self) -> bool:
        ripeness = self._run_frames / LONGEST_RUN + self._run_bytes / self._keyframe_bytes
        return self._run_frames >= SHORTEST_RUN and ripeness >= 1


def _format_of(picture: Picture) -> object:
    return picture.size, picture.subsampled, picture.colours


def recorded_codec(size: Size) -> str:
    return Codec("h264", sliced=True, settings=size._asdict()).to_json()
