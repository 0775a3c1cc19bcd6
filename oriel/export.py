"""A stretch of a deck as an mp4 that common players accept. It keeps real time, so stillness and gaps take as long."""

import math
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange

from oriel.base.clock import SECOND_US, stamp
from oriel.base.errors import OrielError
from oriel.base.geometry import Box, Size
from oriel.picture.planes import BT709, Colours, Picture, conversion, plane_pixels, scale_plane
from oriel.store import timeline
from oriel.store.audit import removals_of
from oriel.store.files import private_file
from oriel.store.footage import Footage
from oriel.store.sessions import Deck
from oriel.store.store import Store
from oriel.store.timeline import Frame

TICKS = 90_000  # In a second.
COLOURS = Colours(BT709, full_range=False)
SRGB = 13  # ITU-T H.273's code for the transfer curve. Tagged as BT.709, a screen looks washed out on Apple's players.
LARGEST = Size(4096, 2304)  # What hardware decoders take.
# No B-frames: their reordering gives a wrong length when frames last for very different times.
X264 = {"preset": "veryfast", "crf": "18", "x264-params": "bframes=0:keyint=60:chromaloc=1"}
LAST_FRAME_US = 40_000  # How long a frame is shown if footage ends the moment that it begins.
MOST_REPEATS = 100  # A still picture is repeated each second, for players that seek by frames, but not for hours.


class Span(NamedTuple):
    """A frame or a gap, from the time at which it shows in the clip."""

    at_us: int
    frame: Frame | None
    """None for a gap."""


@dataclass(frozen=True)
class Clip:
    """What was exported."""

    start_us: int
    end_us: int
    size: Size
    gaps: int


def export_clip(
    store: Store, deck: Deck, start_us: int, end_us: int, path: Path, progress: Callable[[float], object] = float
) -> Clip:
    """The range is narrowed to the deck's footage. The file appears whole or not at all, and replaces nothing."""
    if path.exists() or path.is_symlink():
        raise OrielError(f"{path} exists already. Remove it, or give another --out.")
    footage = Footage(store)
    start_us, end_us = narrowed_to_footage(store, deck, start_us, end_us)
    size = _size(store, footage, deck, start_us, end_us)
    spans = chain(_spans(store, deck, start_us, end_us), [Span(end_us, None)])
    gaps = 0
    try:
        with tempfile.TemporaryDirectory(prefix=".oriel-", dir=path.parent) as folder:
            with _Movie(Path(folder, "clip.mp4"), size) as movie:
                for span, following in pairwise(spans):
                    picture = footage.picture(span.frame) if span.frame else _gap_card(size)
                    movie.show(picture, span.at_us - start_us, following.at_us - start_us)
                    gaps += not span.frame
                    progress((following.at_us - start_us) / (end_us - start_us))
            private_file(path, "xb").close()  # Fails if the name was taken meanwhile.
            movie.path.replace(path)
    except (OSError, av.FFmpegError) as error:
        raise OrielError(f"{path} cannot be written: {error.strerror}. Give another --out.") from None
    return Clip(start_us, end_us, size, gaps)


def narrowed_to_footage(store: Store, deck: Deck, start_us: int, end_us: int) -> tuple[int, int]:
    newest = timeline.newest_frame(store, deck)
    if not newest or deck.start_us is None:
        raise OrielError(f"Deck {deck.name} of session {deck.session} has no footage. Export another.")
    first_us, last_us = deck.start_us, _shown_until_us(newest)
    narrowed = max(start_us, first_us), min(end_us, last_us)
    if narrowed[1] - narrowed[0] < 1000 or not any(span.frame for span in _spans(store, deck, *narrowed)):
        raise OrielError(
            f"Deck {deck.name} has no footage from {stamp(start_us)} to {stamp(min(end_us, max(start_us, last_us)))}. "
            f"Give a range between {stamp(first_us)} and {stamp(last_us)} that is not all gap."
        )
    return narrowed


def _spans(store: Store, deck: Deck, start_us: int, end_us: int) -> Iterator[Span]:
    """What is on show at the start, and each change after it."""
    at_us = start_us
    # An import stays one segment when a part of it is forgotten.
    cuts = [part.start_us for part in removals_of(store, deck.session) if part.deck == deck.name]
    while at_us < end_us:
        frame = timeline.frame_at(store, deck, at_us)
        if not frame:
            raise OrielError(f"The footage at {stamp(at_us)} has just been removed. Export a later range.")
        next_us = min(end_us, timeline.next_frame_us(store, frame) or end_us)
        until_us = min([_shown_until_us(frame), *(cut_us for cut_us in cuts if cut_us > frame.at_us)])
        if at_us < until_us:
            yield Span(at_us, frame)
        if until_us < next_us:
            yield Span(max(at_us, until_us), None)
        at_us = next_us


def _shown_until_us(frame: Frame) -> int:
    """Unless another frame comes first."""
    seen_us = timeline.seen_us(frame)
    return seen_us if seen_us > frame.at_us else frame.at_us + LAST_FRAME_US


def _size(store: Store, footage: Footage, deck: Deck, start_us: int, end_us: int) -> Size:
    """Even, and with room for every frame."""
    sizes = [footage.picture(frame).size for frame in timeline.frames_of_each_size(store, deck, start_us, end_us)]
    room = Size(max(size.width for size in sizes), max(size.height for size in sizes))
    width, height = room.fitted(LARGEST if room.width >= room.height else Size(*LARGEST[::-1]))
    return Size(width + width % 2, height + height % 2)


def _gap_card(size: Size) -> Picture:
    card, words = np.zeros((size.height, size.width, 3), np.uint8), "no footage"
    font, scale, weight = cv2.FONT_HERSHEY_SIMPLEX, size.width / 1000, max(1, size.width // 640)
    (width, height), _ = cv2.getTextSize(words, font, scale, weight)
    corner = (size.width - width) // 2, (size.height + height) // 2
    cv2.putText(card, words, corner, font, scale, (160, 160, 160), weight, cv2.LINE_AA)
    return Picture.from_rgb(card)


class _Movie:
    def __init__(self, path: Path, size: Size) -> None:
        self.path, self._size = path, size
        private_file(path, "xb").close()
        flags = {"movflags": "+faststart+write_colr", "video_track_timescale": str(TICKS)}
        self._container = av.open(path, "w", "mp4", container_options=flags)
        self._stream = self._container.add_stream("libx264", rate=30, options=X264)  # The rate sets only the level.
        codec = self._stream.codec_context
        codec.width, codec.height, codec.pix_fmt, codec.time_base = *size, "yuv420p", Fraction(1, TICKS)
        codec.colorspace, codec.color_primaries, codec.color_trc = BT709, BT709, SRGB
        codec.color_range = ColorRange.MPEG
        codec.thread_type = "AUTO"
        self._durations: dict[int | None, int] = {}

    def show(self, picture: Picture, from_us: int, until_us: int) -> None:
        first, end = (time_us * TICKS // SECOND_US for time_us in (from_us, until_us))
        step = max(TICKS, math.ceil((end - first) / MOST_REPEATS))
        frame = self._frame(picture)
        for tick in range(first, end, step):
            frame.pts, self._durations[tick] = tick, min(step, end - tick)
            self._write(self._stream.encode(frame))

    def _frame(self, picture: Picture) -> av.VideoFrame:
        """The picture in the middle of black, never enlarged."""
        size = picture.size.fitted(self._size)
        place = Box.at((self._size.width - size.width) // 4 * 2, (self._size.height - size.height) // 4 * 2, size)
        planes = [scale_plane(plane, size) for plane in picture.planes]
        if picture.colours != COLOURS:
            converted = cv2.transform(cv2.merge(planes), conversion(picture.colours, COLOURS))
            planes = [np.asarray(plane) for plane in cv2.split(converted)]
        frame = av.VideoFrame(*self._size, "yuv420p")
        frame.time_base = Fraction(1, TICKS)
        for index, (plane, black) in enumerate(zip(planes, (16, 128, 128), strict=True)):
            whole = np.full(self._size[::-1], black, np.uint8)
            whole[place.slices] = plane
            target = plane_pixels(frame, index)
            target[:] = cv2.resize(whole, target.shape[::-1], interpolation=cv2.INTER_AREA)
        return frame

    def _write(self, packets: "list[av.Packet[Any]]") -> None:
        for packet in packets:
            packet.duration = self._durations.pop(packet.pts)
            self._container.mux_one(packet)

    def __enter__(self) -> "_Movie":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        with self._container:
            if not error:
                self._write(self._stream.encode(None))
