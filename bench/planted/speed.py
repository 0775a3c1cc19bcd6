"""The CPU time of tracking, and of a replay, at 1080p."""

import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from random import Random

import av
import cv2

from oriel import Eyes
from oriel.base.clock import to_us
from oriel.base.geometry import Box, Size
from oriel.change.detector import ChangeDetector
from oriel.picture.planes import Picture
from oriel.picture.video import picture_of
from tests.support.helpers import oriel
from tests.support.planted.backgrounds import Desk, World
from tests.support.planted.clips import backgrounds, clip

SCREEN = Size(1920, 1080)
SEED = 100


def run() -> None:
    for name, background in (
        ("desk work", Desk(Random(SEED), SCREEN, 1, 20)),
        ("full motion", World(Random(SEED), SCREEN)),
    ):
        times = _exact_times(background)
        print(f"tracking exact {name}: median {statistics.median(times):.1f}, mean {statistics.mean(times):.1f} ms")
    paths = [clip(background, SEED).path for background in backgrounds()]
    decoding, tracking = map(sum, zip(*map(_lossy_times, paths), strict=True))
    print(f"tracking on import: {tracking / decoding:.0%} of decoding alone, on 10 and 15 fps clips")
    with tempfile.TemporaryDirectory() as home, Eyes(home) as eyes:
        oriel("import", *paths, "--home", home)
        sessions = range(1, len(paths) + 1)
        times = [_timed(eyes.replay, session=session)[0] for session in [*sessions] * 10]
    print(f"replay in Python: median {statistics.median(times):.1f} ms")


def _timed(work: Callable, *arguments: object, **options: object) -> tuple[float, object]:
    began = time.thread_time()
    result = work(*arguments, **options)
    return 1000 * (time.thread_time() - began), result


def _exact_times(background: Callable) -> list[float]:
    tracker, times, last = ChangeDetector(exact=True), [], Picture.from_rgb(background(0))
    tracker.see(last, 0)
    for tenth in range(1, 200):
        picture = Picture.from_rgb(background(tenth / 10))
        x, y, *size = cv2.boundingRect(cv2.absdiff(picture.y, last.y))
        if (damage := Box.at(x, y, Size(*size))).area:
            times.append(_timed(tracker.see, picture, to_us(tenth / 10), damage)[0])
        last = picture
    return times


def _lossy_times(path: Path) -> tuple[float, float]:
    tracker, decoding, tracking = ChangeDetector(exact=False), 0.0, 0.0

    def track(frame: av.VideoFrame) -> None:
        tracker.see(picture_of(frame), to_us(frame.time))

    with av.open(path) as container:
        container.streams.video[0].thread_count = 1
        for packet in container.demux(video=0):
            spent, frames = _timed(packet.decode)
            decoding += spent
            tracking += sum(_timed(track, frame)[0] for frame in frames)
    return decoding, tracking
