"""Clips made by the ffmpeg program, and that program's own reading of a file, to compare with."""

import json
import random
import subprocess
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from oriel.store.footage import Footage
from oriel.store.sessions import find_session
from oriel.store.store import Store
from oriel.store.timeline import frame_at
from tests.support.helpers import numbered
from tests.support.rigs import PATIENCE_S, need

SIZE = (128, 96)
H264 = "-c:v libx264 -preset veryfast -pix_fmt yuv420p -g 12 -bf 3 -x264-params b-adapt=0:scenecut=0"


def ffmpeg(*words, data=None):
    """A string is split into words; a path is one word."""
    split = [part for word in words for part in (word.split() if isinstance(word, str) else [word])]
    done = subprocess.run(
        [need("ffmpeg"), "-v", "error", "-y", *split], input=data, capture_output=True, timeout=20 * PATIENCE_S
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def encoded(path, frames, options=H264, rate=25):
    """A file of these RGB frames."""
    height, width, channels = frames[0].shape
    raw = f"-f rawvideo -pix_fmt {'rgba' if channels == 4 else 'rgb24'} -s {width}x{height} -r {rate} -i -"
    ffmpeg(raw, options, path, data=b"".join(frame.tobytes() for frame in frames))
    return path


def counting(path, count=50, options=H264, rate=25, size=SIZE, first=0):
    """A clip whose frames show their numbers."""
    return encoded(path, [numbered(first + number, size) for number in range(count)], options, rate)


def copied(source, path, options="", before=""):
    ffmpeg(before, "-i", source, "-c copy", options, path)
    return path


def spoil(path, number):
    """Overwrite one packet of an MP4."""
    with av.open(path) as container:
        offset, size = [(packet.pos, packet.size) for packet in container.demux()][number]
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(b"\xff" * size)
    return path


def quarters(size=SIZE):
    """Four colours, so that any turn or mirroring shows."""
    colours = np.array([[(200, 40, 40), (32, 192, 64)], [(40, 60, 200), (220, 220, 60)]], np.uint8)
    return colours.repeat(size[1] // 2, 0).repeat(size[0] // 2, 1)


def corners(rgb):
    height, width = rgb.shape[:2]
    return rgb[[[height // 4], [3 * height // 4]], [width // 4, 3 * width // 4]].astype(int)


def differences_from_ffmpeg(home, session, path, count=8, hdr=False):
    """At seeded random times, how far Oriel's luma is from that of a straight decode: the mean of each frame."""
    stream, times, sizes = _probed(path)
    chosen = random.Random(path.name).sample(range(len(times)), min(count, len(times)))
    with Store(home) as store:
        deck, footage = find_session(store, session, []).decks[0], Footage(store)
        assert store._index.value(_SHOWN, deck.id) == len(times)
        frames = {number: frame_at(store, deck, times[number] + 500) for number in chosen}
        assert all(abs(frame.at_us - times[number]) <= 1 for number, frame in frames.items())
        ours = {number: footage.picture(frame) for number, frame in frames.items()}
    differences = []
    for size in {sizes[number] for number in chosen}:
        numbers = sorted(number for number in chosen if sizes[number] == size)
        theirs = _decoded(path, stream, numbers, ours[numbers[0]].size, len(set(sizes)) > 1, hdr)
        differences += [_difference(ours[number], rgb) for number, rgb in zip(numbers, theirs, strict=True)]
    return differences


_SHOWN = "SELECT count(at_us) FROM frames JOIN segments ON segments.id = segment WHERE deck = ?"


def _difference(picture, rgb):
    return float(np.abs(picture.rgb() @ _LUMA - rgb @ _LUMA).mean())


_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def _probed(path):
    """The largest track, with each frame's time from the first and its size."""
    entries = "stream=index,width,height,time_base:frame=stream_index,best_effort_timestamp,width,height"
    options = [
        "-v",
        "quiet",
        "-threads",
        "0",
        "-skip_loop_filter",
        "all",
        "-skip_idct",
        "all",
        "-of",
        "json",
        "-select_streams",
        "V",
        "-show_entries",
        entries,
    ]
    found = json.loads(
        subprocess.run(
            [need("ffprobe"), *options, path], capture_output=True, check=True, timeout=20 * PATIENCE_S
        ).stdout
    )
    stream = max(found["streams"], key=lambda stream: stream["width"] * stream["height"])
    frames = [frame for frame in found["frames"] if frame["stream_index"] == stream["index"]]
    stamps = [frame.get("best_effort_timestamp") for frame in frames]
    if None in stamps or len(set(stamps)) < len(stamps):
        times = [40_000 * number for number in range(len(frames))]
    else:
        times = [int((stamp - stamps[0]) * Fraction(stream["time_base"]) * 1_000_000) for stamp in stamps]
    return stream["index"], times, [(frame["width"], frame["height"]) for frame in frames]


def _decoded(path: Path, stream, numbers, size, varying, hdr):
    chosen = "+".join(rf"eq(n\,{number})" for number in numbers)
    scale = f"scale={size.width}:{size.height}:flags=bicubic+accurate_rnd+full_chroma_int"
    if hdr:
        scale = f"zscale=t=bt709:p=bt709:m=bt709:npl=203,{scale}"
    # Rebuilding the filters when the size changes would start `n` again.
    reading = f"-map 0:{stream} -vf select={chosen},{scale} -vsync passthrough -frames:v {len(numbers)}"
    raw = ffmpeg("-reinit_filter 0" if varying else "", "-i", path, reading, "-f rawvideo -pix_fmt rgb24 -")
    return np.frombuffer(raw, np.uint8).reshape(len(numbers), size.height, size.width, 3)
