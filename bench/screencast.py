"""A screencast of 20 minutes at 1920x1080 and 30 fps, cut from real recordings, with a word planted in each."""

import hashlib
import json
import subprocess
import tempfile
from itertools import count
from pathlib import Path
from random import Random

import av

from tests.support.planted.clips import cache_folder
from tests.support.planted.drawing import SANS, font

SECONDS, PLANTED_AT, PLANTED_FOR = 20 * 60, 6, 2
ZOOM_STEP = 0.03  # Each time round, the recordings are smaller, so that no line of theirs is known already.


def screencast(recordings: list[Path]) -> tuple[Path, dict[str, float]]:
    """The video, and when each planted word came. Making it takes minutes, once."""
    name = hashlib.sha256(repr(recordings).encode() + Path(__file__).read_bytes()).hexdigest()[:8]
    path = cache_folder() / f"screencast-{name}.mp4"
    truth = path.with_suffix(".json")
    if not truth.exists():
        truth.write_text(json.dumps(_make(path, recordings)))
    return path, json.loads(truth.read_text())


def _make(path: Path, recordings: list[Path]) -> dict[str, float]:
    rng, words, start = Random(100), {}, 0
    with tempfile.TemporaryDirectory() as folder:
        for number in count():
            lap, source = number // len(recordings), recordings[number % len(recordings)]
            with av.open(source) as container:
                seconds = min(container.duration // av.time_base, SECONDS - start)
            word = "".join(rng.choice("bdfgkmnprstvz") + rng.choice("aeiou") for _ in range(4))
            _encode(source, Path(folder, f"{number:04}.mp4"), seconds, 1 - lap * ZOOM_STEP, word)
            if seconds >= PLANTED_AT + PLANTED_FOR:
                words[word] = start + PLANTED_AT
            if (start := start + seconds) == SECONDS:
                break
        parts = Path(folder, "parts")
        parts.write_text("".join(f"file {part.name}\n" for part in sorted(Path(folder).glob("*.mp4"))))
        subprocess.run(["ffmpeg", "-v", "error", "-y", "-f", "concat", "-i", parts, "-c", "copy", path], check=True)
    return words


def _encode(source: Path, path: Path, seconds: int, zoom: float, word: str) -> None:
    filters = (
        f"scale={1920 * zoom:.0f}:{1080 * zoom:.0f}:force_original_aspect_ratio=decrease:force_divisible_by=2",
        "format=yuv420p,pad=1920:1080,setsar=1,fps=30",
        f"drawtext=fontfile={font(SANS[0], 16).path}:text='Synced to {word}':fontsize=16:fontcolor=white:x=1500:y=900"
        f":box=1:boxcolor=0x303040:boxborderw=14:enable='between(t,{PLANTED_AT},{PLANTED_AT + PLANTED_FOR})'",
    )
    coding = ["-an", "-frames:v", str(30 * seconds), "-c:v", "libx264", "-preset", "veryfast"]
    subprocess.run(["ffmpeg", "-v", "error", "-i", source, "-vf", ",".join(filters), *coding, path], check=True)
