"""Glitches of one to three frames in 60 fps films of Chromium, and 33 ms flickers on a live X screen at 10 fps."""

import tempfile
import time
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from random import Random

from bench import measure
from bench.desk import desk
from oriel import Eyes
from oriel.base.geometry import Box
from tests.support.browser import chromium
from tests.support.capture import RED, painting
from tests.support.glitches import glitches_in
from tests.support.helpers import oriel, recording
from tests.support.rigs import xvfb
from tests.support.staged.filming import SCREENS, Screen
from tests.support.staged.glitches import DESIGNS, FPS, KINDS, film_glitches

SMALL = Screen(1280, 720, 1)  # Filming larger screens is slow.
FILMED = [SMALL, SCREENS["1x"], SMALL, SCREENS["2x"], *[SMALL] * 11]
FIRST_SEED, FLICKERS = 200, 30


def run():
    with tempfile.TemporaryDirectory() as folder:
        measure.heading("")
        in_files(Path(folder))
        live(Path(folder))


def in_files(folder, clips=12):
    """Each clip has one of each kind, less the last few, which have none."""
    counts, designs = Counter(), list(DESIGNS)
    with chromium() as browser:
        for number in range(clips + len(designs)):
            path, home = folder / f"{number}.mp4", folder / f"{number}"
            screen, design = FILMED[number], designs[number % len(designs)]
            planted = film_glitches(
                browser, path, screen, FIRST_SEED + number, design, kinds=KINDS if number < clips else ()
            )
            oriel("import", path, "--home", home)
            counts += score(home, planted)
    _share("found, with the exact length", counts["found"], counts["planted"])
    _share("  while the page was not scrolling", counts["still found"], counts["still"])
    measure.row("glitches that were not there", str(counts["false"]), target="0", met=not counts["false"])
    _share("with a tile in replay", counts["tiled"], counts["planted"])


def score(home, planted):
    found = {(round(one.began_us * FPS / 1e6), round(one.ended_us * FPS / 1e6)) for one in glitches_in(home)}
    with Eyes(home=home) as eyes:
        tiled = {round(tile["at"] * FPS) for tile in eyes.replay().meta["tiles"]}
    counts = Counter(planted=len(planted))
    for one in planted:
        span = one["frame"], one["frame"] + one["frames"]
        counts["found"] += span in found
        counts["still"] += not one["scrolling"]
        counts["still found"] += span in found and not one["scrolling"]
        counts["tiled"] += bool(tiled.intersection(range(*span)))
    counts["false"] = len(found) - counts["found"]
    return counts


def live(folder):
    """A plate comes and goes beside three terminals."""
    rng, plate = Random(0), Box(1700, 20, 1900, 180)
    with xvfb() as display, desk(display) as work, painting(display) as painter:
        window = painter.window(plate, 0xFFFFFF, popup=True)
        for name, activity in (("a still screen", nullcontext), ("desk work", work.working)):
            with activity(), recording(folder / name, env={"DISPLAY": display}):
                for _ in range(FLICKERS):
                    time.sleep(rng.uniform(1.1, 1.4))
                    painter.fill(window, plate.size.box, RED)
                    time.sleep(0.033)
                    painter.fill(window, plate.size.box, 0xFFFFFF)
                time.sleep(0.5)
            found = glitches_in(folder / name)
            caught = sum(one.box.overlap(plate).area > 0 for one in found)
            _share(f"live flickers, {name}", caught, FLICKERS)
            measure.row("  other glitches", str(len(found) - caught))


def _share(name, count, total):
    measure.row(name, f"{count} of {total}", ratio=f"{count / total:.0%}", target="90%", met=count >= 0.9 * total)
