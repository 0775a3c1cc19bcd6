"""Frames from anything that FFmpeg opens: live ones as they arrive, recorded ones with their times."""

import math
import threading
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

import av
from av.container import InputContainer
from av.stream import Disposition

from oriel.base.clock import SECOND_US, steady_us
from oriel.capture.feed import Arrivals
from oriel.capture.source import Grab
from oriel.picture.video import picture_of

_DEFAULT_FPS = 25
_RETRY_S = 0.005
_LATE_PART_S = 0.2


class TimedFrame(NamedTuple):
    """A decoded frame, and the span of its stream's time in which it shows."""

    start_s: float
    end_s: float
    frame: av.VideoFrame
    aspect: Fraction | None
    """The shape of its pixels."""


class LiveEdge:
    """Tells packets that have just been sent from those that sat in a buffer, as after opening or a hiccup."""

    _BUFFER_READ_S = 0.004  # A read that takes longer found the buffer empty.
    _LATE_S = 1.0

    def __init__(self) -> None:
        self._least_lag_s = -math.inf
        self._waited = False

    def is_current(self, waited_s: float, lag_s: float) -> bool:
        """`waited_s` is how long the read took, and `lag_s` the time now less the packet's timestamp."""
        waited_before, self._waited = self._waited, waited_s > self._BUFFER_READ_S
        # One long wait proves nothing: this process may have been suspended in it, while the buffer filled.
        if self._waited and (waited_before or waited_s < self._LATE_S):
            self._least_lag_s = lag_s
        self._least_lag_s = min(self._least_lag_s, lag_s)
        return lag_s - self._least_lag_s < self._LATE_S


def video_track(container: InputContainer) -> av.VideoStream | None:
    moving = (track for track in container.streams.video if not track.disposition & Disposition.attached_pic)
    return next((track for track in moving if track.codec_context), None)


def live_arrivals(container: InputContainer, track: av.VideoStream, stop: threading.Event) -> Arrivals:
    edge = LiveEdge()
    decoder = track.codec_context
    stand_alone = decoder.codec.intra_only
    asked_s = _now_s()
    for packet in _packets(container, track, stop):
        stamp_s = float((packet.dts or packet.pts or 0) * (track.time_base or 0))
        current = edge.is_current(_now_s() - asked_s, _now_s() - stamp_s)
        if not stand_alone:
            frames = _decoded(decoder, packet)
            if frames and current:
                yield partial(_grab_of, frames[-1], _aspect(track))
        elif current and packet.size:
            yield partial(_grab_from, decoder, _copy(packet), _aspect(track))
        del packet  # A camera's packet is the driver's memory, which is gone once the device closes.
        asked_s = _now_s()


def paced_arrivals(container: InputContainer, stop: threading.Event) -> Arrivals:
    """For inputs that come faster than they play."""
    began_s = _now_s()
    for start_s, _, frame, aspect in timed_frames(container):
        if _now_s() - began_s - start_s > _LATE_PART_S:  # Go on from here, or every later part would come as a burst.
            began_s = _now_s() - start_s
        if stop.wait(began_s + start_s - _now_s()):
            return
        yield partial(_grab_of, frame, aspect)


def timed_frames(container: InputContainer) -> Iterator[TimedFrame]:
    """Frames with times that start at 0 and always rise, whatever their timestamps do, up to the last readable one."""
    track = video_track(container)
    if not track:
        return
    origin_s: float | None = None
    start_s, end_s = -1.0, 0.0
    with suppress(av.FFmpegError):
        for packet in container.demux(track):
            for frame in _decoded(track.codec_context, packet):
                if frame.pts is None:
                    start_s = end_s
                else:
                    origin_s = frame.time - end_s if origin_s is None else origin_s
                    start_s = frame.time - origin_s if frame.time - origin_s > start_s else end_s
                end_s = start_s + (float(frame.duration * (frame.time_base or 0)) or 1 / _DEFAULT_FPS)
                yield TimedFrame(start_s, end_s, frame, _aspect(track))


def _packets(container: InputContainer, track: av.VideoStream, stop: threading.Event) -> Iterator["av.Packet[Any]"]:
    while not stop.is_set():
        try:
            for packet in container.demux(track):
                if stop.is_set():
                    break
                yield packet
            return
        except BlockingIOError:  # How a device that does not block says "no frame yet".
            stop.wait(_RETRY_S)


def _decoded(decoder: av.VideoCodecContext, packet: "av.Packet[Any]") -> list[av.VideoFrame]:
    """The packet's frames. One damaged packet does not end a video."""
    try:
        return decoder.decode(packet)
    except av.FFmpegError:
        return []


def _copy(packet: "av.Packet[Any]") -> "av.Packet[Any]":
    copy = av.Packet(packet.size)
    memoryview(copy)[:] = memoryview(packet)
    return copy


def _grab_from(decoder: av.VideoCodecContext, packet: "av.Packet[Any]", aspect: Fraction | None) -> Grab | None:
    frames = _decoded(decoder, packet)
    return _grab_of(frames[-1], aspect) if frames else None


def _grab_of(frame: av.VideoFrame, aspect: Fraction | None) -> Grab:
    return Grab(picture_of(frame, aspect))


def _aspect(track: av.VideoStream) -> Fraction | None:
    """A stream that was barely probed tells only its decoder."""
    return track.sample_aspect_ratio or track.codec_context.sample_aspect_ratio


def _now_s() -> float:
    return steady_us() / SECOND_US
