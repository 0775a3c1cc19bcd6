"""A recorded segment's file: H.264 in NUT, which stock FFmpeg plays and which holds no frame back.

A frame's bytes are in the file before its row is in the index. Each row has a checksum, since after a power cut a
row can outlive its bytes. The file says enough about itself for its rows to be written again.
"""

import io
import json
import os
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, cast

import av

from oriel.base.geometry import Size
from oriel.store.desktop import DesktopWriter, restore_desktop
from oriel.store.encoder import END_MARK, TIME_BASE, recorded_codec
from oriel.store.files import private_file, sync_folder
from oriel.store.patches import Patched, is_patch
from oriel.store.segments import FrameRow, Provenance, add_frames, add_segment, find_segment, open_segment
from oriel.store.sessions import restore_deck
from oriel.store.store import Store

NUT_SUFFIX = ".nut"


class SegmentWriter:
    """Writes one segment's file and rows, a packet at a time."""

    def __init__(
        self, store: Store, deck: int, start_us: int, wall_us: int, size: Size, provenance: Provenance
    ) -> None:
        self._store = store
        self.start_us, self.wall_us, self.provenance = start_us, wall_us, provenance
        self.bytes = self._count = self._keyframe = self._last_us = 0
        self.id, path, about = open_segment(
            store, deck, start_us, wall_us, provenance, recorded_codec(size), NUT_SUFFIX
        )
        header = {**about, "start_us": start_us, "wall_us": wall_us, **asdict(provenance)}
        self.desktop = DesktopWriter(store, deck, self.id, path, start_us)
        with ExitStack() as opened:
            opened.callback(self.desktop.close)
            # Buffered, because a raw write to a full disk may be cut short with no error.
            self._file = opened.enter_context(io.BufferedWriter(cast(io.RawIOBase, private_file(path, "xb"))))
            sync_folder(path.parent)
            self._container = opened.enter_context(av.open(self._file, "w", "nut", {"flush_packets": "1"}))
            self._container.metadata["oriel"] = json.dumps(header)
            self._stream = self._container.add_mux_stream("h264", width=size.width, height=size.height)
            self._stream.time_base = TIME_BASE
            self._opened = opened.pop_all()

    def append(self, packet: "av.Packet[Any]", at_us: int) -> None:
        size, crc = packet.size, zlib.crc32(packet)
        if packet.is_keyframe:
            self._keyframe = self._count
        self._write(packet, at_us)
        with self._store.transaction():
            # NUT ends each frame with the packet as it is, so a reader needs no demuxer.
            row = FrameRow(self._count, at_us, self._keyframe, self.bytes - size, size, crc)
            add_frames(self._store, self.id, [row])
            self.extend(at_us)
        self._count, self._last_us = self._count + 1, at_us

    def extend(self, end_us: int) -> None:
        """The last frame was current until this time."""
        self._store._index.run("UPDATE segments SET end_us = ?, bytes = ? WHERE id = ?", end_us, self.bytes, self.id)

    def sync(self, end_us: int) -> None:
        """Make all so far safe from a power cut."""
        os.fsync(self._file.fileno())
        self.desktop.sync()
        with self._store.transaction(durable=True):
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
        self._store._index.run("UPDATE segments SET state = 'closed' WHERE id = ?", self.id)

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


class SegmentReader:
    """Reads a segment's file that the index does not know, and gives it its rows again."""

    def __init__(self, store: Store, path: Path) -> None:
        self._store, self._path = store, path
        with av.open(str(path), format="nut") as container:
            header = json.loads(container.metadata["oriel"])
            self._size = Size(container.streams.video[0].width, container.streams.video[0].height)
        self.deck, self.provenance = restore_deck(store, header), Provenance.read_from(header)
        self.start_us: int = header["start_us"]
        self.end_us, self._wall_us = self.start_us, header["wall_us"]
        self._rows: list[FrameRow] = []

    def continues(self, earlier: "SegmentReader") -> bool:
        """Whether it takes up where that one, which has been read, ends."""
        return (self.deck, self.start_us, self.provenance) == (earlier.deck, earlier.end_us, earlier.provenance)

    def frames(self) -> Iterator[tuple[av.VideoFrame, int]]:
        """Each frame with its time, up to the first that is damaged."""
        keyframe = 0
        for number, (packet, frame) in enumerate(self._whole_packets()):
            self.end_us = self.start_us + round(packet.pts * packet.time_base * 1000) * 1000
            if bytes(packet).endswith(END_MARK):
                return
            if packet.is_keyframe:
                keyframe = number
            self._rows.append(FrameRow(number, self.end_us, keyframe, packet.pos or 0, packet.size, zlib.crc32(packet)))
            yield frame, self.end_us

    def restore(self) -> None:
        """Index the frames that have been read. Raises `ValueError` if there were none."""
        if not self._rows:
            raise ValueError(self._path)
        with self._store.transaction():
            segment = add_segment(
                self._store,
                self.deck,
                self._path,
                recorded_codec(self._size),
                self.provenance,
                start_us=self.start_us,
                end_us=self.end_us,
                wall_us=self._wall_us,
                size=self._path.stat().st_size,
            )
            add_frames(self._store, segment, self._rows)
            if restored := find_segment(self._store, segment):
                restore_desktop(self._store, restored)

    def _whole_packets(self) -> Iterator[tuple[Any, av.VideoFrame]]:
        with self._path.open("rb") as file, av.open(str(self._path), format="nut") as container:
            # A garbled tail must not pass for footage.
            container.streams.video[0].codec_context.options = {"err_detect": "explode"}
            patched: Patched | None = None
            with suppress(av.FFmpegError, ValueError):
                for packet in container.demux(video=0):
                    data = bytes(packet)
                    if patched and is_patch(data):
                        patched.add(data)
                        frame = patched.frame()
                    else:
                        (frame,) = packet.decode()
                        patched = Patched(frame)
                    file.seek(packet.pos or 0)
                    if frame.is_corrupt or packet.is_corrupt or file.read(packet.size) != data:
                        return
                    yield packet, frame
