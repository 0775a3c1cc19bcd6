"""Seeded clips with messages planted on them, as lossy H.264."""

import hashlib
import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

import av
import numpy as np

from oriel.base.geometry import Box, Size
from tests.support.planted.backgrounds import Desk, Recordings, Terminal, World
from tests.support.planted.messages import Message, plan

SECONDS = 20
GENERATED = ("desk", "desk with video", "desk with terminal", "game")
RECORDED = ("recorded desk", "recorded desk with video", "recorded game")
# A frame size, and how many pixels its text takes for one.
SCREENS = (*[(Size(1920, 1080), 1)] * 5, (Size(1366, 768), 1), (Size(2880, 1800), 2), (Size(1080, 1920), 1))


@dataclass(frozen=True)
class Clip:
    path: Path
    background: str
    messages: list[dict]
    """Each has `style`, `code`, `px`, `box`, `start`, `end` and `fade`."""


def recordings(prefix: str) -> list[Path]:
    """The videos with this prefix in the folder that ORIEL_TEST_MEDIA names, if any."""
    folder = os.environ.get("ORIEL_TEST_MEDIA")
    return sorted(Path(folder).glob(f"{prefix}_*")) if folder else []


def backgrounds() -> tuple[str, ...]:
    return GENERATED + (RECORDED if recordings("screen") and recordings("game") else ())


def cache_folder() -> Path:
    """Where clips are kept between runs. It changes with the generator."""
    sources = (Path(__file__).with_name(f"{name}.py") for name in ("backgrounds", "clips", "drawing", "messages"))
    version = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:8]
    folder = Path(tempfile.gettempdir()) / f"oriel-planted-{version}"
    folder.mkdir(exist_ok=True)
    return folder


def clip(background: str, seed: int) -> Clip:
    path = cache_folder() / f"{background.replace(' ', '-')}-{seed}.mp4"
    truth = path.with_suffix(".json")
    if not truth.exists():
        rng = Random(f"{background} {seed}")
        fps, crf = rng.choice((10, 10, 10, 15)), rng.randint(19, 27)
        messages, frames = _footage(rng, background, fps)
        encode(path, frames, fps, crf)
        truth.write_text(json.dumps([_truth(message) for message in messages]))
    return Clip(path, background, json.loads(truth.read_text()))


def encode(path: Path, frames: Iterable[np.ndarray], fps: int, crf: int = 23) -> None:
    options = {"preset": "veryfast", "crf": str(crf), "g": str(5 * fps), "threads": "1"}
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", fps, options)
        for index, pixels in enumerate(frames):
            if not index:
                stream.height, stream.width = pixels.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode())


def _truth(message: Message) -> dict:
    times = {"start": message.start_s, "end": message.end_s, "fade": message.fade_s}
    return {"style": message.style, "code": message.code, "px": message.px, "box": message.box, **times}


def _footage(rng: Random, background: str, fps: int) -> tuple[list[Message], Iterator[np.ndarray]]:
    real, game = "recorded" in background, "game" in background
    size, zoom = SCREENS[0] if real else rng.choice(SCREENS)
    if real:
        base = Recordings(rng, recordings("game" if game else "screen"), size, SECONDS)
    else:
        base = World(rng, size) if game else Desk(rng, size, zoom, SECONDS)
    styles = ["hud", "hud", "toast"] if game else ["toast", "toast", "status", "dialog"]
    styles += ["terminal"] * 3 if "terminal" in background else []
    messages = plan(rng, styles, size, zoom, SECONDS, base.events_s)
    pane = Box.at(size.width // 2, size.height // 2 - 30 * zoom, size.scaled(rng.uniform(0.35, 0.49)))
    terminal = Terminal(rng, pane, zoom, SECONDS, messages) if "terminal" in background else None
    video = None
    if "video" in background:
        video = Recordings(rng, recordings("game"), pane.size, SECONDS) if real else World(rng, pane.size)

    def frames() -> Iterator[np.ndarray]:
        for at_s in (index / fps for index in range(SECONDS * fps)):
            frame = base(at_s)
            if video:
                frame[pane.slices] = video(at_s)
            for layer in (*([terminal] if terminal else []), *messages):
                layer.draw(frame, at_s)
            yield frame

    return messages, frames()
