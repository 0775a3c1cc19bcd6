"""`replay` of long spans: a recorded day beside 20 s of it, the scenes of long imports, and calls to reach an event."""

import os
import random
import sqlite3
import tempfile
from bisect import bisect_right
from contextlib import closing
from pathlib import Path

from bench import measure
from oriel import Eyes, Recorder
from oriel.base.geometry import Size
from tests.change.test_detector import SIZE, toast
from tests.support.clips import ffmpeg
from tests.support.helpers import oriel
from tests.support.planted.backgrounds import Desk, World
from tests.support.planted.clips import encode

DAY, RECORDED, ROUNDS = 8 * 3600, 120, 20
FILES = ((600, 10, 1), (600, 10, 2), (600, 10, 3), (3600, 2, 4), (3600, 2, 5))  # Seconds, frames a second, a seed.
SCENES, SHORTEST, TOASTS = 12, 12, 8
TIMES = {  # The tables that a replay reads, with their times.
    "changes": ("at_us",),
    "states": ("at_us",),
    "moments": ("began_us", "ended_us", "shown_us"),
    "segments": ("start_us", "end_us", "wall_us"),
    "frames": ("at_us",),
}


def run():
    measure.heading("of 20 s")
    with tempfile.TemporaryDirectory() as name:
        day(Path(name))
        for file in FILES:
            imported(Path(name), *file)
        if media := os.environ.get("ORIEL_TEST_MEDIA"):
            for seconds in (600, 3600):
                camera(Path(name), Path(media, "people_room_one_at_a_time.mp4"), seconds)


def day(folder):
    """Two minutes of a busy 1080p desktop are recorded, and their index is repeated to fill the day."""
    home = folder / "day"
    desk = Desk(random.Random(1), Size(1920, 1080), 1, RECORDED)
    with Recorder(home=home) as recorder:
        for number in range(10 * RECORDED + 1):
            frame = desk(number / 10)
            recorder.push("screen", toast(frame) if 400 <= number < 420 else frame, at=number / 10)
    _repeat(home, DAY // RECORDED)
    rng, times = random.Random(1), measure.Timings()
    with Eyes(home) as eyes:
        for _ in range(ROUNDS):
            for name, seconds in (("replay of 20 s", 20), ("replay of 8 hours", DAY)):
                with times.of(name):
                    eyes.replay(seconds=seconds, at=DAY - rng.uniform(1, 600))
    times.within("replay of 8 hours", "replay of 20 s", 3)


def _repeat(home, count):
    with closing(sqlite3.connect(home / "index.db")) as index, index:
        [(length_us, segments)] = index.execute("SELECT max(end_us), max(id) FROM segments")
        for table, times in TIMES.items():
            moved = {column: f"{column} + ?1 * {length_us}" for column in times}
            moved |= {"id": f"id + ?1 * {segments}" if table == "segments" else "NULL"}
            moved |= {"segment": f"segment + ?1 * {segments}"}
            if table == "moments":
                moved["number"] = "number + ?1 * 100000"
            columns = [moved.get(row[1], row[1]) for row in index.execute(f"PRAGMA table_info({table})")]
            index.execute(f"CREATE TEMP TABLE first_{table} AS SELECT * FROM {table}")
            sql = f"INSERT OR IGNORE INTO {table} SELECT {', '.join(columns)} FROM first_{table}"
            index.executemany(sql, [(number,) for number in range(1, count)])


def imported(folder, seconds, fps, seed):
    """Pages of text with a clock and a pointer, and among them two scenes in steady motion."""
    rng, home, path = random.Random(seed), folder / f"import{seed}", folder / f"{seed}.mp4"
    lengths = [rng.uniform(1, 8) for _ in range(SCENES - 1)]
    lengths = [(seconds - SHORTEST) * length / sum(lengths) for length in lengths]
    lengths.insert(rng.randrange(1, SCENES - 1), SHORTEST)
    cuts = [round(sum(lengths[:number])) for number in range(SCENES)]
    scenes = [Desk(rng, SIZE, 1, seconds=0) for _ in cuts]
    for number in rng.sample(range(SCENES), 2):
        scenes[number] = World(rng, SIZE)
    toasts = [
        (at_s, rng.randrange(20, 660), rng.randrange(60, 460)) for at_s in rng.sample(range(5, seconds - 5), TOASTS)
    ]

    def draw(at_s):
        frame = scenes[bisect_right(cuts, at_s) - 1](at_s)
        for start_s, x, y in toasts:
            if start_s <= at_s < start_s + 3:
                toast(frame, f"Upload failed with code {start_s}", x, y)
        return frame

    encode(path, (draw(number / fps) for number in range(seconds * fps)), fps)
    oriel("import", path, "--home", home, timeout=1800)
    with Eyes(home) as eyes:
        first = eyes.replay()
        shown = {bisect_right(cuts, tile["at"]) for tile in first.meta["tiles"] if tile["box"] == [*SIZE.box]}
        calls = [_calls_to_reach(eyes, first, at_s, at_s + 3) for at_s, _, _ in toasts]
    measure.row(f"scenes of {seconds} s with a frame", f"{len(shown)} of {SCENES}", met=len(shown) == SCENES)
    measure.row("  calls to reach each toast", " ".join(map(str, calls)), target="<= 3", met=max(calls) <= 3)


def _calls_to_reach(eyes, answer, start_s, end_s):
    """By a caller who knows about when it was, and zooms in on the tile whose stretch has that time."""
    for calls in range(1, 6):
        tiles = answer.meta["tiles"]
        if any(start_s <= tile["at"] < end_s for tile in tiles):
            return calls
        nearest = sorted(tiles, key=lambda tile: abs(tile["at"] - start_s))
        closer = (eyes.replay(ref=tile["ref"]) for tile in nearest)
        answer = next((one for one in closer if one.meta["from"] <= start_s + 1 <= one.meta["at"]), answer)
    return 9


def camera(folder, clip, seconds):
    """The clip's empty room, over and over, and once the stretch in which the first person comes and goes."""
    home, path, loops = folder / f"camera{seconds}", folder / f"camera{seconds}.mp4", (seconds - 21) // 8
    ffmpeg("-t 4 -i", clip, "-lavfi fps=5,split[a][b];[b]reverse[c];[a][c]concat", folder / "empty.mp4")
    ffmpeg("-t 21 -i", clip, "-vf fps=5", folder / "visit.mp4")
    parts = ["empty" if number != loops // 3 else "visit" for number in range(loops + 1)]
    (folder / "parts").write_text("".join(f"file {part}.mp4\n" for part in parts))
    ffmpeg("-f concat -i", folder / "parts", "-c copy", path)
    oriel("import", path, "--home", home, timeout=1800)
    with Eyes(home) as eyes:
        calls = _calls_to_reach(eyes, eyes.replay(), loops // 3 * 8 + 6, loops // 3 * 8 + 18)
    measure.row(f"calls to see a visitor in {seconds} s", str(calls), target="1", met=calls == 1)
