"""Finding out when each packet's picture is shown, and where decoding must start to reach it."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import pairwise

import av
import numpy as np
from av.video.frame import PictureType

from oriel.base.clock import SECOND_US, stamp, whole_ms
from oriel.store.footage import damage_note
from oriel.store.packets import DAMAGED, HIDDEN, KEY, NO_STAMP, PacketFile
from oriel.store.segments import FrameRow

DEFAULT_STEP_US = SECOND_US // 25
RESTART_US = SECOND_US // 2  # A longer step back is a new clock, as where two recordings were joined.
NOT_SHOWN = -1
HEAD_PACKETS = 48  # Several cycles of any pattern of B-frames.
MOST_THREADS = 16
_PAINTED_OVER = ("gif", "apng")  # Each picture is drawn on the last, whatever the flags say.
_HONEST = ("h264", "hevc", "vp8", "vp9", "libvpx", "libvpx-vp9", "libdav1d", "mpeg2video", "mpeg4")
"""Their keyframe flags can be believed."""


class Times:
    """Takes the pictures in the order shown."""

    def __init__(self, packets: PacketFile) -> None:
        self._stamps, self._durations = packets.table["stamp"], packets.table["duration"]
        self._tick = packets.header.tick
        known = self._stamps[self._stamps != NO_STAMP]
        self._stamped = len(known) > 0 and known.min() < known.max()
        self._anchor: tuple[int, int] | None = None
        """A stamp and its session time."""
        self._last_us: int | None = None
        self._step_us = DEFAULT_STEP_US
        self.end_us = 0
        """When the last picture so far ends."""

    def next(self, number: int | None) -> int:
        """The time of the next picture, which has the stamp of this packet, if any."""
        stamp = int(self._stamps[number]) if self._stamped and number is not None else NO_STAMP
        at_us = self.end_us if stamp == NO_STAMP else self._placed(stamp)
        if self._last_us is not None:
            # Times are printed rounded up to the millisecond, and must still select the picture before.
            at_us = max(at_us, whole_ms(self._last_us + 999) + 1)
            if at_us - self._last_us > 1000:
                self._step_us = at_us - self._last_us
        duration_us = self._to_us(int(self._durations[number])) if stamp != NO_STAMP and number is not None else 0
        self._last_us, self.end_us = at_us, at_us + (duration_us if duration_us > 1000 else self._step_us)
        return at_us

    def _placed(self, stamp: int) -> int:
        if self._anchor:
            at_us = self._anchor[1] + self._to_us(stamp - self._anchor[0])
            if (self._last_us or 0) - RESTART_US < at_us < 2**55:
                return at_us
        self._anchor = stamp, self.end_us
        return self.end_us

    def _to_us(self, ticks: int) -> int:
        return min(ticks * self._tick[0] * SECOND_US // self._tick[1], 2**55)


class Survey:
    """The time and the keyframe of each packet in a packet file."""

    def __init__(self, packets: PacketFile) -> None:
        self.packets = packets
        self.at_us = np.full(len(packets.table), NOT_SHOWN, np.int64)
        self.keyframes = np.zeros(len(packets.table), np.int64)
        self.times = Times(packets)
        self.placed = 0
        self._flags = packets.table["flags"]
        self._start = 0
        self._refreshes = [0, 0]
        self._damaged_us: int | None = None

    def decode(self, end: int | None = None) -> Iterator[tuple[av.VideoFrame, int]]:
        """Survey by decoding, and yield each picture with its time."""
        stamps_follow_packets = _stamped_in_decoding_order(self.packets)
        for frame in _decoded(self.packets, end=end, on_error=self._note_damage):
            number = frame.pts
            if number is None or not 0 <= number < len(self.at_us) or self.at_us[number] != NOT_SHOWN:
                continue
            if self._flags[number] & KEY and self.packets.codec.name not in _PAINTED_OVER:
                self._take_keyframe(number, frame)
            if frame.is_corrupt:
                self._note_damage()
            # `dts` names the packet that pushed this picture out of the decoder.
            if self._place(number, frame.dts if stamps_follow_packets else number):
                yield frame, int(self.at_us[number])

    def rows(self, first: int, end: int) -> Iterator[FrameRow]:
        """The index's rows for a range of the packets."""
        columns = self.at_us, self.keyframes, *(self.packets.table[name] for name in ("offset", "size", "crc"))
        values = zip(*(column[first:end].tolist() for column in columns), strict=True)
        for number, (at_us, *rest) in enumerate(values, first):
            yield FrameRow(number, None if at_us == NOT_SHOWN else at_us, *rest)

    def note(self) -> str | None:
        """What every answer should say about the file."""
        notes = []
        if self._damaged_us is not None:
            notes.append(damage_note(self._damaged_us))
        if self.packets.cut_short:
            notes.append(f"the file is truncated; it is readable up to {stamp(self.times.end_us)}")
        return "; ".join(notes) or None

    def _take_keyframe(self, number: int, frame: av.VideoFrame) -> None:
        if frame.key_frame and frame.pict_type in (PictureType.I, PictureType.NONE):
            self._start, self._refreshes = number, [number, number]
        elif self.packets.codec.name == "h264":  # Intra refresh: the picture is whole only after a full sweep.
            self._start, self._refreshes = self._refreshes[0], [self._refreshes[1], number]

    def _place(self, number: int, stamped: int | None) -> bool:
        """Pictures come in the order shown, so those that lead an open GOP get the keyframe before it."""
        self.placed += 1
        self.keyframes[number] = self._start if self._start <= number else 0
        if self._flags[number] & DAMAGED:
            self._note_damage()
        if self._flags[number] & HIDDEN:
            return False
        self.at_us[number] = self.times.next(stamped)
        return True

    def _note_damage(self) -> None:
        if self._damaged_us is None:
            self._damaged_us = self.times.end_us

    @classmethod
    def skimmed(cls, packets: PacketFile) -> "Survey | None":
        """From timestamps and flags alone, if decoding the start of the file bears them out."""
        intra_only = av.Codec(packets.codec.name, "r").intra_only
        stamps, flags = packets.table["stamp"], packets.table["flags"]
        if not (intra_only or packets.codec.name in _HONEST) or (stamps == NO_STAMP).any():
            return None
        head = cls(packets)
        shown = [frame.pts or 0 for frame, _ in head.decode(HEAD_PACKETS)]
        keys = np.flatnonzero(flags & KEY)
        if not shown or not all(_stands_alone(packets, int(key)) for key in keys[1:2]):
            return None
        survey = cls(packets)
        for run in _runs(packets):
            for number in run:
                if flags[number] & KEY:
                    survey._start = number
                if number >= HEAD_PACKETS or stamps[number] >= stamps[shown[0]]:
                    survey._place(number, number)
        agreed = np.array_equal(survey.at_us[:HEAD_PACKETS], head.at_us[:HEAD_PACKETS])
        return survey if agreed else None


def _runs(packets: PacketFile) -> Iterator[list[int]]:
    """Packet numbers in the order of their stamps, from each keyframe to the next, where a clock may start again."""
    stamps = packets.table["stamp"]
    edges = [0, *np.flatnonzero(packets.table["flags"] & KEY).tolist(), len(stamps)]
    for first, end in pairwise(edges):
        yield (first + np.argsort(stamps[first:end], kind="stable")).tolist()


def _stands_alone(packets: PacketFile, number: int) -> bool:
    return any(frame.pict_type == PictureType.I for frame in _decoded(packets, number, number + 1))


def _stamped_in_decoding_order(packets: PacketFile) -> bool:
    """As in AVI, or an MP4 made of a bare stream: the stamps rise from packet to packet, but the pictures do not."""
    stamps = packets.table["stamp"]
    if not packets.codec.settings.get("reorder_depth") or (stamps[1:] < stamps[:-1]).any() or stamps[-1] == NO_STAMP:
        return False
    numbers = [frame.pts or 0 for frame in _decoded(packets, end=HEAD_PACKETS)]
    return numbers != sorted(numbers)


def _decoded(
    packets: PacketFile, first: int = 0, end: int | None = None, on_error: Callable[[], None] = lambda: None
) -> Iterator[av.VideoFrame]:
    context = packets.codec.open(MOST_THREADS)
    for number, flags, data in packets.contents(first, end):
        try:
            yield from context.decode(packets.codec.packet(number, data, key=bool(flags & KEY), first=number == first))
        except av.FFmpegError:
            on_error()
    with suppress(av.FFmpegError):
        yield from context.decode(None)
        return
    on_error()
