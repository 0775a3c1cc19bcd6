"""Decoding a sound track into the store, where it is kept until it has been transcribed.

Channels are kept apart, since a mix can cancel or drown speech. Each is a file of bare samples, so that a time is an
offset and a stretch can be forgotten by overwriting it.
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np

from oriel.base.clock import SECOND_US, to_us
from oriel.base.sound import RATE, Samples, samples_in
from oriel.store.files import private_file
from oriel.store.transcripts import channel_path

JITTER = RATE // 5
LONGEST_HOLE = 600 * RATE  # A longer jump in the timestamps is a break in them, and not a silence.
MOST_CHANNELS = 12  # Six stereo tracks, as OBS can record. Each takes 115 MB an hour.
FAINT = 24  # Of 32,768: rounding and dither.


class ChannelFiles:
    """The channels that are kept of all a file's sound tracks."""

    def __init__(self, path: Path, check_room: Callable[[int], None]) -> None:
        self._path, self._check_room = path, check_room
        self._files: dict[tuple[int, int], BinaryIO] = {}
        self.dropped: set[tuple[int, int]] = set()

    def write(self, track: int, offset: int, channels: Samples) -> None:
        """A channel is kept from when it is first neither silent nor a copy of another of its track."""
        self._check_room(channels.nbytes)
        kept = [samples for channel, samples in enumerate(channels) if (track, channel) in self._files]
        for channel, samples in enumerate(channels):
            key = track, channel
            if key not in self._files and (key == (0, 0) or _is_news(samples, kept)):
                if len(self._files) >= MOST_CHANNELS and key != (0, 0):
                    self.dropped.add(key)
                    continue
                self._files[key] = private_file(channel_path(self._path, *key), "xb")
                kept.append(samples)
            if file := self._files.get(key):
                file.seek(2 * offset)
                file.write(np.ascontiguousarray(samples, "<i2").data)

    def close(self) -> None:
        for file in self._files.values():
            with file:
                os.fsync(file.fileno())


class SoundTrack:
    """Puts the samples of one track at their times."""

    def __init__(self, files: ChannelFiles, number: int, zero_us: int) -> None:
        self._files, self._number, self._zero_us = files, number, zero_us
        self._form: object = None
        self._resampler, self._fifo = av.AudioResampler("s16", rate=RATE), av.AudioFifo()
        self._due_us = 0
        self.length = 0
        self.early_us = 0
        """How much came before time 0, and was dropped."""

    def take(self, packet: "av.Packet[Any]") -> None:
        frames: list[Any] = packet.decode()
        for frame in frames:
            at_us, length_us = self._time_of(frame), frame.samples * SECOND_US // frame.sample_rate
            if at_us < 0:
                self.early_us += length_us
                continue
            form = frame.format.name, frame.layout.name, frame.sample_rate
            hole = samples_in(at_us - self._due_us)
            if form != self._form or abs(hole) > JITTER or self._fifo.samples > 10 * RATE:
                self.flush()
            if form != self._form:
                self._form, self._resampler, self._fifo = form, av.AudioResampler("s16", rate=RATE), av.AudioFifo()
            if not self._due_us or JITTER < hole < LONGEST_HOLE:
                self.length += hole
            self._due_us, frame.pts = at_us + length_us, None
            self._fifo.write(frame)

    def flush(self) -> None:
        """Many frames at once, as each call costs more than its work."""
        for part in self._resampler.resample(self._fifo.read()) if self._fifo.samples else ():
            samples: Any = part.to_ndarray()
            self._files.write(self._number, self.length, samples.reshape(part.samples, -1).T)
            self.length += part.samples

    def _time_of(self, frame: av.AudioFrame) -> int:
        if frame.time is None:
            return self._due_us
        # Sound from before the first picture is dropped, but a later jump backwards is only a break.
        return max(to_us(frame.time) - self._zero_us, 0 if self._due_us else -1)


def _is_news(samples: Samples, kept: list[Samples]) -> bool:
    wide = samples.astype(np.int32)
    copies: list[Any] = [0, *kept, *(-other.astype(np.int32) for other in kept)]
    return all(np.abs(wide - copy).max() > FAINT for copy in copies)
