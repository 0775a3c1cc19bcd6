"""Each tool in a store of 10,000 sessions, one of them 24 hours long, beside the same tool in a small store."""

import random
import tempfile
from pathlib import Path

import numpy as np

from bench import measure
from oriel import Recorder
from tests.support.helpers import mounted, numbered

# Sessions, and the seconds of the last. Even the small store fills a page of `sessions`, so the answers are alike.
SMALL, LARGE = (50, 600), (10_000, 86_400)
ROUNDS = 100


def run():
    measure.heading("in a small store")
    rng, times = random.Random(1), measure.Timings()
    with tempfile.TemporaryDirectory() as name:
        small, large = Path(name, "small"), Path(name, "large")
        with _filled(small, *SMALL), _filled(large, *LARGE), mounted(small) as few, mounted(large) as many:
            for _ in range(ROUNDS):
                for suffix, mount, seconds in ((", small", few, SMALL[1]), ("", many, LARGE[1])):
                    for tool, arguments in _calls(rng, seconds).items():
                        with times.of(tool + suffix):
                            mount.call(tool.split()[0], **arguments)
    for tool in _calls(rng, 0):
        times.within(tool, f"{tool}, small", 1.2)


def _calls(rng, seconds):
    return {
        "look": {},
        "frame": {"at": rng.uniform(0, seconds)},
        "crop": {"at": rng.uniform(0, seconds), "box": "center"},
        "replay": {},
        "replay of an old window": {"at": rng.uniform(20, seconds - 320)},
        "sessions": {},
        "watch of the last minute": {"at": -60},
    }


def _filled(home, sessions, seconds):
    """A recorder whose live session has something come or go every 2 s."""
    home.mkdir()
    (home / "oriel.toml").write_text("read_seconds = 0\n")  # OCR would hide what the store costs.
    for number in range(sessions - 1):
        with Recorder(home=home) as recorder:
            recorder.push("screen", numbered(number, (32, 32)))
    recorder, rng = Recorder(home=home), np.random.default_rng(1)
    for second in range(0, seconds + 1, 2):
        frame = np.full((360, 640, 3), 235, np.uint8)
        if second % 4:
            x, y = rng.integers(0, 400), rng.integers(0, 300)
            frame[y : y + 24, x : x + 160] = rng.integers(0, 2, (8, 80, 1), np.uint8).repeat(3, 0).repeat(2, 1) * 200
        recorder.push("screen", frame, at=second)
    return recorder
