"""Imports beside ffmpeg's bare decode, and frames of imported files beside mcp-video-frames.

The long file lasts ten minutes. ORIEL_BENCH_MINUTES=60 makes it an hour, and needs 8 GB of scratch space.
"""

import os
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.measure import Timings, heading, memory_row, row, server_pid
from bench.peers import peer, pictures_from
from oriel import import_video
from tests.support.clips import copied, ffmpeg
from tests.support.helpers import ORIEL, mounted

SHORT_S = 10
FOOTAGE = f"-f lavfi -i testsrc2=s=1920x1080:r=30:d={SHORT_S},noise=alls=6:allf=t"
CAMERA = "-c:v libx264 -preset veryfast -pix_fmt yuv420p -b:v 8M -g 60"
LONG_GOP = "-c:v libx264 -preset veryfast -pix_fmt yuv420p -b:v 8M -g 250"
# A child's peak memory starts at its parent's, so the command is started from a small process.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run() -> None:
    minutes = int(os.environ.get("ORIEL_BENCH_MINUTES", 10))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ffmpeg(FOOTAGE, CAMERA, short := folder / "short.mp4")
        ffmpeg("-i", short, LONG_GOP, sparse := folder / "sparse.mp4")
        long = copied(short, folder / "long.mp4", before=f"-stream_loop {minutes * 60 // SHORT_S - 1}")
        heading()
        time_import(f"import, {SHORT_S} s", short, folder / "store", runs=5)
        time_import(f"import, {minutes} min", long, folder / "store", runs=2 if minutes <= 10 else 1)
        time_frames("2 s GOP", short, folder / "store")
        time_frames("8 s GOP", sparse, folder / "store")
        time_first_answers(f"{minutes} min", long, minutes * 30, folder / "cache")


def time_import(name, path, home, runs):
    timings, decoding = Timings(), [shutil.which("ffmpeg"), "-v", "error", "-i", path, "-f", "null", "-"]
    for _ in range(runs):
        with timings.of("ffmpeg"):
            _peak_megabytes(decoding)
        with timings.of(name):
            megabytes = _peak_megabytes([*ORIEL, "import", "--home", home, path])
        shutil.rmtree(home)
    ours, theirs = timings.median(name) / 1000, timings.median("ffmpeg") / 1000
    row(name, f"{ours:.2f} s", f"{theirs:.2f} s", f"{ours / theirs:.2f}x", "<= 1.5x", ours <= 1.5 * theirs)
    row(f"{name}, peak memory", f"{megabytes:.0f} MB", target="<= 250 MB", met=megabytes <= 250)


def time_frames(name, path, home, seconds=SHORT_S):
    timings, session = Timings(), import_video(path, home)
    times = [tenth / 10 for tenth in random.Random(0).sample(range(int(seconds * 10) - 2), 30)]
    with mounted(home) as oriel, peer("mcp-video-frames") as other:
        oriel.call("frame", session=session, at=0)
        for at, elsewhere in zip(times, reversed(times), strict=True):
            with timings.of("peer"):
                pictures_from(other, "view_frames", video=str(path), start=at, end=at, max_edge=1280)
            with timings.of(f"frame, {name}"):
                oriel.call("frame", session=session, at=at)
            with timings.of(f"crop, {name}"):
                oriel.call("crop", session=session, at=elsewhere, box="center")
        timings.faster(f"frame, {name}", "peer", 3)
        timings.faster(f"crop, {name}", "peer", 3)
        memory_row(f"server, {name}", server_pid(home))


def time_first_answers(name, path, at, home):
    timings = Timings()
    with mounted(home, "--allow", path.parent) as oriel:
        for tool in ("frame", "replay"):
            with timings.of(tool):
                oriel.call(tool, session=str(path), at=at)
            row(f"first {tool} by path, {name}", f"{timings.median(tool) / 1000:.2f} s")
        memory_row("server, after those", server_pid(home))


def _peak_megabytes(command):
    peak = int(subprocess.run([sys.executable, "-S", "-c", PEAK, *command], check=True, stdout=subprocess.PIPE).stdout)
    return peak / (1e6 if sys.platform == "darwin" else 1e3)
