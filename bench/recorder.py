"""The recorder beside ffmpeg on a still screen and under typing, at 1080p and 4K, with damage reports and without."""

import tempfile
import time
from contextlib import nullcontext
from pathlib import Path

from bench import measure, peers
from bench.desk import desk
from tests.support.helpers import recording
from tests.support.rigs import xvfb

SECONDS = 21  # Steady typing has a keyframe in this time.
SETTLING_SECONDS = 3
CPU = "% of a core"
NO_DAMAGE = ("-extension", "DAMAGE")  # The recorder then compares every frame, as on a back end that reports none.


def run():
    measure.heading()
    ours, theirs, _ = _side_by_side(1, typing=False)
    measure.share("still screen (ultrafast)", ours, theirs, CPU, 0.05)
    for name, options in (("typing", ()), ("no damage, typing", NO_DAMAGE)):
        small, small_ffmpeg, small_mb = _side_by_side(1, *options, typing=True)
        large, large_ffmpeg, large_mb = _side_by_side(2, *options, typing=True)
        measure.row(f"{name}, 1080p", f"{small:.2f} {CPU}", f"{small_ffmpeg:.2f} {CPU}", f"{small / small_ffmpeg:.2f}")
        measure.share(f"{name}, 4K", large, large_ffmpeg, CPU, 0.1)
        measure.share("  4K against 1080p", large, small, CPU, 1.5)
        for size, held, most in (("1080p", small_mb, 250), ("4K", large_mb, 400)):
            measure.row(f"  memory, {size}", f"{held:.0f} MB", target=f"<= {most} MB", met=held <= most)


def _side_by_side(scale, *options, typing):
    """Oriel's and ffmpeg's CPU, and Oriel's memory. At 4K all is drawn twice as large, as on such a screen."""
    with (
        tempfile.TemporaryDirectory() as name,
        xvfb((1920 * scale, 1080 * scale), *options) as display,
        desk(display, scale=scale) as work,
        recording(Path(name, "store"), env={"DISPLAY": display}) as oriel,
        peers.ffmpeg_recording(display, "veryfast" if typing else "ultrafast", 10, Path(name, "peer.mp4")) as ffmpeg,
        work.typing() if typing else nullcontext(),
    ):
        time.sleep(SETTLING_SECONDS)
        return *measure.cpu_percents([oriel.pid, ffmpeg.pid], SECONDS), measure.megabytes(oriel.pid)
