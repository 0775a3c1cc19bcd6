"""A 1080p X screen under desk work: the recorder beside ffmpeg, and each tool beside its peer."""

import logging
import random
import tempfile
import time
from pathlib import Path

import mss
import numpy as np

from bench import measure, peers
from bench.desk import desk
from oriel.base.geometry import Size
from oriel.picture.planes import Picture
from tests.support.helpers import mounted, recording
from tests.support.rigs import xvfb

WORK_SECONDS, ROUNDS = 120, 20


def run():
    logging.getLogger("mcp").setLevel(logging.CRITICAL)  # One peer prints warnings into its own protocol.
    measure.heading()
    with tempfile.TemporaryDirectory() as name, xvfb() as display, desk(display) as work:
        folder, env = Path(name), {"DISPLAY": display}
        home, video = folder / "work", folder / "work.mp4"
        with work.working(), recording(home, env=env) as oriel:
            _working(oriel, display, home, video)
            _tools(home, video, display)
            measure.memory_row("recorder memory", oriel.pid)
        _start_up(home)


def _working(oriel, display, home, video):
    with peers.ffmpeg_recording(display, "veryfast", 10, video) as ffmpeg:
        cpu = measure.cpu_percents([oriel.pid, ffmpeg.pid], WORK_SECONDS)
        footage = sum(path.stat().st_size for path in home.rglob("*.nut"))
    measure.share("recorder CPU, desk work", *cpu, "% of a core", 0.25)
    hourly = (size * 3600 / WORK_SECONDS / 1e6 for size in (footage, video.stat().st_size))
    measure.share("footage, desk work", *hourly, "MB/h", 1)


def _tools(home, video, display):
    rng, times = random.Random(2), measure.Timings()
    with (
        mounted(home) as oriel,
        peers.empty_server() as empty,
        peers.peer("computer-control-mcp", DISPLAY=display) as screenshots,
        peers.peer("mcp-video-frames") as frames,
    ):

        def past(earliest=0):
            return round(rng.uniform(earliest, WORK_SECONDS - 3), 3)

        def view(start, end, **more):
            peers.pictures_from(frames, "view_frames", video=str(video), start=start, end=end, **more)

        calls = {
            "look": lambda: oriel.result("look"),
            "screenshot": lambda: peers.pictures_from(screenshots, "take_screenshot"),
            "frame": lambda: oriel.result("frame", at=past()),
            "crop": lambda: oriel.result("crop", at=past(), box="top-left"),
            "one frame": lambda: view(at := past(), at, max_edge=1280),
            "replay, last 120 s": lambda: oriel.result("replay", seconds=120),
            "replay, another 20 s": lambda: oriel.result("replay", at=past(20)),
            "nine frames": lambda: view(at := past(20) - 20, at + 20, interval=2.5, max_edge=512),
            "empty MCP round trip": lambda: empty.result("nothing"),
        }
        for call in calls.values():
            call()
        for _ in range(ROUNDS):
            for name, call in calls.items():
                with times.of(name):
                    result = call()
                assert not (result and result.is_error), result.content
        times.faster("look", "screenshot", 15)
        times.faster("frame", "one frame", 15)
        times.faster("crop", "one frame", 15)
        times.faster("replay, last 120 s", "nine frames", 20)
        times.faster("replay, another 20 s", "nine frames", 5)
        _floor(display, times)
        measure.memory_row("server memory", measure.server_pid(home))


def _floor(display, times):
    """The least that a look could take, with no store and no audit."""
    with mss.MSS(display=display) as screen:
        for _ in range(ROUNDS):
            with times.of("grab"):
                pixels = np.asarray(screen.grab(screen.monitors[1]))
            with times.of("convert and scale"):
                picture = Picture.from_bgr(pixels).rendered(Size(1280, 720))
            with times.of("JPEG"):
                picture.jpeg()
    for step in ("grab", "convert and scale", "JPEG", "empty MCP round trip"):
        measure.row(f"floor: {step}", times.summary(step))


def _start_up(home):
    times = measure.Timings()
    for _ in range(5):
        for name, server in (("start to tools/list", lambda: mounted(home)), ("empty", peers.empty_server)):
            started = time.perf_counter()
            with server() as mount:
                mount.list_tools()
                times[name].append((time.perf_counter() - started) * 1000)
    times.within("start to tools/list", "empty", 1)
