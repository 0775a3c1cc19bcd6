"""A video file, played in real time by its own timestamps."""

import math
import time
from contextlib import ExitStack
from pathlib import Path

import av
from av.container import InputContainer

from oriel.base.clock import SECOND_US, steady_us
from oriel.capture.ffmpeg import TimedFrame, timed_frames
from oriel.capture.source import NO_DAMAGE, Grab, SourceUnavailable, Window
from oriel.picture.video import picture_of

_ROUNDING_S = 0.002  # Many containers round times to the millisecond.
_LONGEST_WAIT_S = 0.5


class FileSource:
    """A source that plays a video file once."""

    def __init__(self, path: Path, fps: float) -> None:
        self._fps = fps
        with ExitStack() as stack:
            self._frames = timed_frames(_open(path, stack))
            first = next(self._frames, None)
            if first is None:
                raise SourceUnavailable(f"{path} has no picture that can be decoded. Give a video file.")
            self._resources = stack.pop_all()
        self._shown = first
        self._upcoming: TimedFrame | None = first
        self._start_us: int | None = None
        self._earliest_s = 0.0

    def read(self) -> Grab | None:
        now_s = self._now_s()
        change_s = self._upcoming.start_s if self._upcoming else self._shown.end_s
        due_s = max(now_s, self._earliest_s, min(change_s, now_s + _LONGEST_WAIT_S))
        changed = self._advance(due_s)
        time.sleep(max(0, due_s - self._now_s()))
        if not changed and not self._upcoming and due_s >= self._shown.end_s:
            return None
        self._earliest_s = (math.floor((due_s + _ROUNDING_S) * self._fps) + 1) / self._fps
        return Grab(picture_of(self._shown.frame, self._shown.aspect), None if changed else NO_DAMAGE)

    def windows(self) -> list[Window]:
        return []

    def close(self) -> None:
        self._resources.close()

    def _now_s(self) -> float:
        if self._start_us is None:
            self._start_us = steady_us()
            return 0.0
        return (steady_us() - self._start_us) / SECOND_US

    def _advance(self, due_s: float) -> bool:
        """Move on to the frame that shows at `due_s`, or as near as decoding gets in time; whether there was one."""
        before = self._upcoming
        while self._upcoming and self._upcoming.start_s <= due_s + _ROUNDING_S:
            self._shown, self._upcoming = self._upcoming, next(self._frames, None)
            if self._now_s() > due_s + _LONGEST_WAIT_S:
                break
        return self._upcoming is not before


def _open(path: Path, stack: ExitStack) -> InputContainer:
    if not path.is_file():
        raise SourceUnavailable(f"There is no file {path}. Check the path.")
    try:
        # Given an open file and no protocol, FFmpeg finds no pattern in the name and follows no playlist.
        file = stack.enter_context(path.open("rb"))
        options = {"protocol_whitelist": "none"}
        return stack.enter_context(av.open(file, "r", container_options=options, metadata_errors="replace"))
    except (av.FFmpegError, OSError) as error:
        raise SourceUnavailable(f"Cannot play {path}: {error.strerror}. Give a readable video file.") from None
