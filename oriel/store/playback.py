"""Every frame of a short stretch, in the order shown."""

from collections.abc import Iterator, Sequence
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
    """Of frames in time order. Each segment's packets are decoded once, whatever the size of its pictures."""
    for _, group in groupby(frames, lambda frame: frame.segment):
        due = {frame.number: frame for frame in group}
        first = next(iter(due.values()))
        decoder, codec = Decoder(first.codec), Codec.from_json(first.codec)
        reach = max(due) - first.number + LATEST_PACKETS
        try:
            for decoded in decoder.frames(first, partial(packets_from, store, first), reach):
                if decoded.pts in due:
                    yield due.pop(decoded.pts), codec.picture(decoded)
                if not due:
                    break
        except (FileNotFoundError, av.FFmpegError):
            pass
        if due:
            raise FootageGone(next(iter(due.values())), "missing or damaged")
        if decoder.damaged:
            note_damage(store, first)
