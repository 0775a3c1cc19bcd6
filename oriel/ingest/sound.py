"""A file's sound and subtitles. Subtitles are words at once; sound is kept until it has been transcribed."""

import os
import re
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition, Stream

from oriel.base.clock import SECOND_US, to_us, whole_ms
from oriel.base.sound import RATE, can_transcribe, duration_us, mono_resampler, samples_in
from oriel.ingest.demux import open_container
from oriel.ingest.original import check_room, reopened
from oriel.store import locks
from oriel.store.audit import removals_of
from oriel.store.events import Event, log_events, without_credentials
from oriel.store.files import private_file
from oriel.store.imports import count_sound
from oriel.store.maintenance.salvage import discard_folder
from oriel.store.originals import in_place_of
from oriel.store.packets import FINISHED, HIDDEN, NO_STAMP, PacketFile
from oriel.store.segments import find_segment, segments_of
from oriel.store.sessions import Deck
from oriel.store.store import Store
from oriel.store.transcripts import (
    SOUND_SUFFIX,
    SUFFIX,
    add_pending_sound,
    append,
    blank_sound,
    entries_of,
    entry_of,
    pending_sound,
    words_of,
)

JITTER = RATE // 5
LONGEST_HOLE = 600 * RATE  # A longer jump in the timestamps is a break in them, and not a silence.
_ZERO = "sound_zero_us"
_STYLES = re.compile(r"\{\\[^}]*\}|\\[Nnh]")


def copy_sound(container: InputContainer, packets: PacketFile, *, with_audio: bool = True) -> None:
    """Times count from the first picture. Sound is taken only where it can be transcribed, as it is large."""
    audio = _chosen([*container.streams.audio]) if with_audio and can_transcribe() else None
    texts = [one for one in container.streams.subtitles if one.codec_context and one.codec_context.codec.text_sub]
    subtitles, zero_us = _chosen([*texts]), _first_picture_us(packets)
    if not (streams := [stream for stream in (audio, subtitles) if stream]):
        return
    sound, cues = _SoundFile(packets.path.with_name(FINISHED).with_suffix(SOUND_SUFFIX), zero_us), []
    with closing(sound), suppress(av.FFmpegError):
        for packet in container.demux(streams):
            with suppress(av.FFmpegError):  # One damaged packet does not end a file.
                if packet.stream is audio:
                    sound.take(packet)
                elif packet.size and packet.pts is not None:
                    cues += _cues(packet, zero_us or 0)
    entries: list[dict[str, object]] = [
        *map(entry_of, without_credentials(cues)),
        {"end_us": duration_us(sound.length)},
    ]
    append(packets.path.with_name(FINISHED).with_suffix(SUFFIX), entries)


def defer_sound(packets: PacketFile) -> None:
    """Note that the sound of a file that is read in place is still there."""
    append(packets.path.with_suffix(SUFFIX), [{_ZERO: _first_picture_us(packets) or 0}])


def sound_is_deferred(store: Store, deck: int) -> bool:
    return bool((sound := pending_sound(store, deck)) and _deferred_zero_us(sound.path) is not None)


def fetch_sound(store: Store, deck: Deck, progress: Callable[[float], None] = lambda share: None) -> None:
    """Take a deferred sound out of its original. That must come before it is transcribed."""
    with locks.hold(store.detection_lock(deck.session)):
        if not sound_is_deferred(store, deck.id):
            return
        segment = segments_of(store, deck.session)[0]
        path, in_place = segment.path.with_suffix(SOUND_SUFFIX), in_place_of(segment.codec)
        assert in_place
        with reopened(in_place) as original, open_container(original) as container:
            check_room(store, original, sound_bytes(container))
            _copy_audio(container, path, _deferred_zero_us(path), lambda offset: progress(offset / original.size))
            original.check_unchanged()
        with locks.hold(store.maintenance_lock()):
            if not find_segment(store, segment.id):  # It was forgotten or rolled over meanwhile.
                discard_folder(store, deck.session)
                return
            private_file(path, "ab").close()  # A track may have no sound in it.
            for removal in removals_of(store, deck.session):
                blank_sound(segment, removal)
            append(path.with_suffix(SUFFIX), [{_ZERO: None}])
            count_sound(store, segment.id, path.stat().st_size)


def _copy_audio(container: InputContainer, path: Path, zero_us: int | None, reached: Callable[[int], None]) -> None:
    path.unlink(missing_ok=True)
    with closing(_SoundFile(path, zero_us)) as sound, suppress(av.FFmpegError):
        for packet in container.demux(audio) if (audio := _chosen([*container.streams.audio])) else ():
            reached(packet.pos or 0)
            with suppress(av.FFmpegError):
                sound.take(packet)


def _deferred_zero_us(sound: Path) -> int | None:
    """The time of the first picture, for as long as the sound has not been fetched."""
    notes: list[int | None] = [entry[_ZERO] for entry in entries_of(sound.with_suffix(SUFFIX)) if _ZERO in entry]
    return notes[-1] if notes else None


def sound_bytes(container: InputContainer) -> int:
    """What `copy_sound` will need, if the file states its length truly."""
    return 2 * samples_in(container.duration or 0) if container.streams.audio else 0


def sound_length_us(packets: PacketFile) -> int:
    entries = entries_of(packets.path.with_suffix(SUFFIX))
    return max((entry["end_us"] for entry in entries if "text" not in entry), default=0)


def index_words(store: Store, deck: int, packets: PacketFile) -> None:
    words = words_of(packets.path.with_suffix(SUFFIX), deck)
    log_events(store, words)
    if (sound := packets.path.with_suffix(SOUND_SUFFIX)).exists():
        add_pending_sound(store, deck, sound.stat().st_size)
    elif _deferred_zero_us(sound) is not None:
        add_pending_sound(store, deck, 0)


class _SoundFile:
    """Bare samples, so that a time is an offset and a stretch can be forgotten by overwriting it."""

    def __init__(self, path: Path, zero_us: int | None) -> None:
        self._path, self._zero_us = path, zero_us
        self._file: Any = None
        self._form: object = None
        self._resampler = mono_resampler()
        self._fifo = av.AudioFifo()
        self._due_us = 0
        self.length = 0

    def take(self, packet: "av.Packet[Any]") -> None:
        frames: list[Any] = packet.decode()
        for frame in frames:
            at_us = self._time_of(frame)
            if at_us < 0:
                continue
            form = frame.format.name, frame.layout.name, frame.sample_rate
            hole = samples_in(at_us - self._due_us)
            if form != self._form or abs(hole) > JITTER or self._fifo.samples > 10 * RATE:
                self._write()
            if form != self._form:
                self._form, self._resampler, self._fifo = form, mono_resampler(), av.AudioFifo()
            if (not self._due_us or hole > JITTER) and hole < LONGEST_HOLE:
                self.length += hole
            self._due_us, frame.pts = at_us + frame.samples * SECOND_US // frame.sample_rate, None
            self._fifo.write(frame)

    def close(self) -> None:
        if self._file or self._fifo.samples:
            self._write()
        if self._file:
            with self._file:
                os.fsync(self._file.fileno())

    def _time_of(self, frame: av.AudioFrame) -> int:
        if frame.time is None:
            return self._due_us
        self._zero_us = to_us(frame.time) if self._zero_us is None else self._zero_us
        # Sound from before the first picture is dropped, but a later jump backwards is only a break.
        return max(to_us(frame.time) - self._zero_us, 0 if self._due_us else -1)

    def _write(self) -> None:
        """Many frames at once, as each call costs more than its work."""
        for part in self._resampler.resample(gathered) if (gathered := self._fifo.read()) else ():
            self._file = self._file or private_file(self._path, "xb")
            self._file.seek(2 * self.length)
            self._file.write(np.ascontiguousarray(part.to_ndarray()[0], "<i2").data)
            self.length += part.samples


def _chosen(streams: list[Stream]) -> Stream | None:
    """The default track, else the first."""
    usable = [stream for stream in streams if stream.codec_context]
    return max(usable, key=lambda stream: bool(stream.disposition & Disposition.default), default=None)


def _first_picture_us(packets: PacketFile) -> int | None:
    table = packets.table
    stamps = table["stamp"][(table["stamp"] != NO_STAMP) & (table["flags"] & HIDDEN == 0)]
    return int(stamps.min()) * SECOND_US * packets.header.tick[0] // packets.header.tick[1] if stamps.size else None


def _cues(packet: "av.Packet[Any]", zero_us: int) -> list[Event]:
    tick = float(packet.time_base or 0)
    start_us = whole_ms(to_us((packet.pts or 0) * tick) - zero_us)
    end_us = start_us + to_us((packet.duration or 0) * tick)
    decoded: list[Any] = packet.decode()
    # FFmpeg gives every text format as an ASS event, whose ninth field is the text.
    texts = (one.ass.decode(errors="replace").split(",", 8)[-1] for one in decoded if one.type == b"ass")
    lines = (" ".join(_STYLES.sub(lambda style: "" if style[0][0] == "{" else " ", text).split()) for text in texts)
    return [Event(0, "subtitle", max(0, start_us), end_us, line) for line in lines if line and end_us >= 0]
