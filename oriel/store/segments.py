"""Writing a recorded segment: H.264 with no delay, in NUT, which stock FFmpeg plays and which holds no frame back.

A frame's bytes are in the file before its row is in the index. Each row has a checksum, since after a power cut a
row can outlive its bytes.
"""

import io
import json
import os
import zlib
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass
from fractions import Fraction
from typing import Any, cast

import av
from av.video.frame import PictureType
from av.video.reformatter import ColorRange

from oriel.base.geometry import Size
from oriel.picture.payload import FramePayload, with_payload
from oriel.picture.planes import Picture, plane_pixels
from oriel.store.codec import Codec
from oriel.store.files import private_file, sync_folder
from oriel.store.store import Store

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
    """For pictures of one size, layout and colour space."""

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


@dataclass(frozen=True)
class Provenance:
    """Where a segment's frames come from."""

    source: str
    fallback: bool = False
    brief: bool = False


class SegmentWriter:
    def __init__(
        self, store: Store, deck: int, start_us: int, wall_us: int, size: Size, provenance: Provenance
    ) -> None:
        self._store = store
        self.start_us, self.wall_us, self.provenance = start_us, wall_us, provenance
        self.bytes = self._count = self._keyframe = self._last_us = 0
        about = store.index.rows(
            """SELECT session, sessions.name AS session_name, started_us, decks.name AS deck, position
            FROM decks JOIN sessions ON sessions.id = session WHERE decks.id = ?""",
            deck,
        )[0]
        path = store.session_folder(about["session"]) / f"{about['position']}-{start_us // 1000:010}.nut"
        columns = {"start_us": start_us, "wall_us": wall_us, **asdict(provenance)}
        relative = path.relative_to(store.home).as_posix()
        with store.index.transaction(durable=True):  # The row comes first, so that no file is ever unaccounted for.
            self.id = store.index.insert(
                "segments",
                deck=deck,
                end_us=start_us,
                path=relative,
                codec=recorded_codec(size),
                state="open",
                **columns,
            )
        with ExitStack() as opened:
            # Buffered, because a raw write to a full disk may be cut short with no error.
            self._file = opened.enter_context(io.BufferedWriter(cast(io.RawIOBase, private_file(path, "xb"))))
            sync_folder(path.parent)
            self._container = opened.enter_context(av.open(self._file, "w", "nut", {"flush_packets": "1"}))
            self._container.metadata["oriel"] = json.dumps({**about, **columns})  # Enough to rebuild the index.
            self._stream = self._container.add_mux_stream("h264", width=size.width, height=size.height)
            self._stream.time_base = TIME_BASE
            self._opened = opened.pop_all()

    def append(self, packet: "av.Packet[Any]", at_us: int) -> None:
        size, crc = packet.size, zlib.crc32(packet)
        if packet.is_keyframe:
            self._keyframe = self._count
        self._write(packet, at_us)
        with self._store.index.transaction():
            # NUT ends each frame with the packet as it is, so a reader needs no demuxer.
            row = self.id, self._count, at_us, self._keyframe, self.bytes - size, size, crc
            self._store.index.run("INSERT INTO frames VALUES (?, ?, ?, ?, ?, ?, ?)", *row)
            self.extend(at_us)
        self._count, self._last_us = self._count + 1, at_us

    def extend(self, end_us: int) -> None:
        """The last frame was current until this time."""
        self._store.index.run("UPDATE segments SET end_us = ?, bytes = ? WHERE id = ?", end_us, self.bytes, self.id)

    def sync(self, end_us: int) -> None:
        """Make all so far safe from a power cut."""
        os.fsync(self._file.fileno())
        with self._store.index.transaction(durable=True):
            self.extend(end_us)

    def close(self, end_us: int, ending: "av.Packet[Any] | None" = None) -> None:
        """`ending` repeats the last picture at the end, so that the file itself says how long that stayed."""
        with self._opened:
            if ending and end_us > self._last_us:
                self._write(ending, end_us)
            self._container.close()
            self._file.flush()
            self.bytes = self._file.tell()
            self.sync(end_us)
        self._store.index.run("UPDATE segments SET state = 'closed' WHERE id = ?", self.id)

    def abandon(self) -> None:
        """After a failed write. What is whole of it will be salvaged."""
        with suppress(OSError, av.FFmpegError):
            self._opened.close()

    def _write(self, packet: "av.Packet[Any]", at_us: int) -> None:
        packet.stream, packet.time_base = self._stream, TIME_BASE
        packet.pts = packet.dts = (at_us - self.start_us) // 1000
        self._container.mux_one(packet)
        self._file.flush()
        self.bytes = self._file.tell()
