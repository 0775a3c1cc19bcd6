"""What follows a forgotten stretch in its segment. It is copied to a segment of its own, which needs nothing before."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, BinaryIO

import av

from oriel.base.geometry import Size
from oriel.picture.payload import payload_in
from oriel.store.codec import Codec
from oriel.store.encoder import Encoder
from oriel.store.maintenance.salvage import damaged_frames, discard_segment
from oriel.store.patches import Patched, is_patch
from oriel.store.segment_file import SegmentWriter
from oriel.store.segments import FrameRow, Segment, frames_where
from oriel.store.store import Store
from oriel.store.timeline import Frame


def next_start_us(store: Store, frame: Frame, after_us: int) -> int | None:
    """The time of the next keyframe or patch in the frame's segment, from which footage can go on."""
    sql = "SELECT max(number) FROM frames WHERE segment = ? AND at_us <= ?"
    last = store._index.value(sql, frame.segment, after_us)
    if Codec.from_json(frame.codec).sliced:
        rows = frames_where(store, frame.segment, "number > ? AND keyframe <= ?2 ORDER BY number", last)
        with suppress(FileNotFoundError), (store.home / frame.path).open("rb") as file:
            if patch := next((row for row in rows if is_patch(_read(file, row))), None):
                return patch.at_us
    sql = "SELECT min(at_us) FROM frames WHERE segment = ? AND number > ?2 AND keyframe > ?2"
    at_us: int | None = store._index.value(sql, frame.segment, last)
    return at_us


def copy_tail(store: Store, segment: Segment, start_us: int, wall_us: int) -> None:
    """From a time that `next_start_us` gave."""
    rows = frames_where(store, segment.id, "at_us >= ? ORDER BY number", start_us)
    if not rows or not segment.path.exists():
        return
    if any(row.number >= rows[0].keyframe for row in damaged_frames(store, segment)):
        return  # A copy would give the damage a good checksum.
    if earlier := store._index.value("SELECT id FROM segments WHERE deck = ? AND start_us = ?", segment.deck, start_us):
        discard_segment(store, earlier)
    size = Size(**json.loads(segment.codec)["settings"])
    tail = SegmentWriter(store, segment.deck, start_us, wall_us, size, segment.provenance)
    tail.desktop.copy(segment, start_us)
    first = rows[0].number
    with segment.path.open("rb") as file:
        if rows[0].keyframe < first:
            run = frames_where(store, segment.id, "keyframe = ? ORDER BY number", rows[0].keyframe)
            for packet, at_us in _encoded_anew(Codec.from_json(segment.codec), file, run, first):
                tail.append(packet, at_us)
        for row in rows:
            if row.keyframe >= first:
                packet = av.Packet(_read(file, row))
                packet.is_keyframe = row.keyframe == row.number
                tail.append(packet, row.at_us or 0)
    tail.close(segment.end_us)


def _encoded_anew(
    codec: Codec, file: BinaryIO, run: Sequence[FrameRow], first: int
) -> Iterator[tuple["av.Packet[Any]", int]]:
    """The frames of a keyframe's run from this number on, which becomes a keyframe. Later patches stay as they are."""
    decoder = codec.open(most_threads=1)
    encoder: Encoder | None = None
    patched: Patched | None = None
    for row in run:
        data, at_us = _read(file, row), row.at_us or 0
        if patched and is_patch(data):
            patched.add(data)
        else:
            patched = Patched(*decoder.decode(codec.packet(row.number, data, key=not patched, first=not patched)))
        if encoder and is_patch(data):
            yield encoder.copied(payload_in(data)), at_us
        elif row.number >= first:
            picture = codec.picture(patched.frame())
            encoder = encoder or Encoder(picture)
            yield encoder.encode(picture, at_us, keyframe=row.number == first), at_us


def _read(file: BinaryIO, row: FrameRow) -> bytes:
    file.seek(row.offset)
    return file.read(row.size)
