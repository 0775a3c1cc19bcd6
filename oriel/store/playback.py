"""Frames of a stretch, in the order shown."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import groupby

import av

from oriel.picture.planes import Picture
from oriel.store import timeline
from oriel.store.codec import LATEST_PACKETS, Codec, Decoder
from oriel.store.footage import FootageGone, note_damage, packets_from
from oriel.store.store import Store
from oriel.store.timeline import Frame


def frames_from(store: Store, first: Frame, end_us: int) -> Iterator[Frame]:
    """This frame, and those that begin after it by that time."""
    frame: Frame | None = first
    while frame:
        yield frame
        next_us = timeline.next_frame_us(store, frame)
        frame = timeline.frame_at(store, first.deck, next_us) if next_us and next_us <= end_us else None


def pictures_of(store: Store, frames: Sequence[Frame]) -> Iterator[tuple[Frame, Picture]]:
    """Of frames in time order. No packet is decoded twice, whatever the size of its pictures."""
    for _, group in groupby(frames, lambda frame: frame.segment):
        due = {frame.number: frame for frame in group}
        first = next(iter(due.values()))
        decoder = Decoder(first.codec)
        with suppress(FileNotFoundError, av.FFmpegError):
            for number, picture in _decoded(store, decoder, [*due.values()]):
                yield due.pop(number), picture
        if due:
            raise FootageGone(next(iter(due.values())), "missing or damaged")
        if decoder.damaged:
            note_damage(store, first)


def _decoded(store: Store, decoder: Decoder, frames: Sequence[Frame]) -> Iterator[tuple[int, Picture]]:
    if decoder.sliced:  # One at a time, it passes over whole runs and copies no picture for the patches between.
        for frame in frames:
            if picture := decoder.picture(frame, partial(packets_from, store, frame)):
                yield frame.number, picture
        return
    first, due = frames[0], {frame.number for frame in frames}
    codec, reach = Codec.from_json(first.codec), max(due) - first.number + LATEST_PACKETS
    for decoded in decoder.frames(first, partial(packets_from, store, first), reach):
        if decoded.pts in due:
            due.remove(decoded.pts)
            yield decoded.pts, codec.picture(decoded)
        if not due:
            return
