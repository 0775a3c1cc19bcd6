"""Sight as text: how fast and how well a replay, a search, a background reader and a look read.

ORIEL_STORIES names folders of real screen recordings, each with its facts.json. Without it, only generated screens are
read. The first run also makes a long screencast of them, which takes some minutes.
"""

import json
import os
import re
import statistics
import tempfile
import time
from functools import cache
from itertools import product
from pathlib import Path
from random import Random

import av
import psutil

from bench import measure
from bench.screencast import screencast
from oriel import Eyes, Recorder
from oriel.base.clock import to_seconds
from oriel.base.geometry import Size
from oriel.store.events import unread_of
from oriel.store.sessions import find_session
from oriel.store.store import Store
from tests.support.helpers import mounted, oriel
from tests.support.planted.backgrounds import Desk
from tests.support.planted.clips import backgrounds, clip
from tests.support.planted.drawing import font, lettering, paste, words
from tests.support.writing import DARK, LIGHT, edit_distance, quotations, screen

SEED = 100  # Tune on seeds under 100.
SCREEN = Size(1920, 1080)
FACES = ("DejaVuSans.ttf", "DejaVuSerif.ttf", "DejaVuSansMono.ttf")
LINES = 12
ROUNDS = 50
FOLLOWED_SECONDS, MOST_CALLS = 30, 12
OFFLINE = {"HF_HUB_OFFLINE": "1"}  # No download may count toward a time.
UNREAD = "not all read"


def run() -> None:
    os.environ.update(OFFLINE)
    folders = [Path(name) for name in os.environ.get("ORIEL_STORIES", "").split(os.pathsep) if name]
    stories = {
        folder / name: [fact["answer"] for fact in story["facts"]]
        for folder in folders
        for name, story in json.loads((folder / "facts.json").read_text()).items()
    }
    planted = (clip(background, SEED) for background in backgrounds())
    replays("planted messages", {one.path: [message["code"] for message in one.messages] for one in planted})
    if stories:
        replays("facts of real recordings", stories)
        path, planted_words = screencast(sorted(stories))
        long_search(path, planted_words)
        following(path)
    small_print()
    looks()


def replays(what: str, answers: dict[Path, list[str]]) -> None:
    """Each in a new server, which has yet to load its networks. RapidOCR has loaded its own, and has all the cores."""
    print(f"\nFirst text replay of {len(answers)} clips, against stock RapidOCR on the middle frame of each")
    ratios, cpu_ratios, quoted, unfinished = [], [], 0, 0
    for path, expected in answers.items():
        with tempfile.TemporaryDirectory() as home:
            oriel("import", path, "--home", home)
            with mounted(home, env=OFFLINE) as mount:
                mount.call("frame")
                with _Timer(measure.server_pid(home)) as ours:
                    answer = mount.call("replay", mode="text")
        rapidocr, frame = _rapidocr(), _middle_frame(path)
        with _Timer(os.getpid()) as theirs:
            rapidocr(frame)
        ratios.append(ours.seconds / theirs.seconds)
        cpu_ratios.append(ours.cpu_seconds / theirs.cpu_seconds)
        text = _plain("".join(quotations(answer)))
        quoted += sum(_plain(one) in text for one in expected)
        unfinished += UNREAD in answer.text
        measure.row(
            f"  {path.stem[:30]}", *(f"{one.seconds:.1f} s, {one.cpu_seconds:.1f} of CPU" for one in (ours, theirs))
        )
    for name, values in (("time", ratios), ("CPU time", cpu_ratios)):
        middle = statistics.median(values)
        measure.row(name, f"{middle:.2f}x", f"at worst {max(values):.2f}x", target="<= 1.5x", met=middle <= 1.5)
    measure.row("left unfinished", str(unfinished), target="0", met=not unfinished)
    total = sum(map(len, answers.values()))
    measure.row(what, f"{quoted} of {total} quoted", target="90%", met=quoted >= 0.9 * total)


def long_search(path: Path, planted: dict[str, float]) -> None:
    """By its path, with nothing indexed beforehand, for a word that it lacks."""
    print("\nA screencast of 20 minutes, 1920x1080 at 30 fps")
    with tempfile.TemporaryDirectory() as home, mounted(home, "--allow", path.parent, env=OFFLINE) as mount:
        with _Timer(measure.server_pid(home)) as timer:
            answers = (mount.call("watch", session=str(path), query="zugzwang") for _ in range(MOST_CALLS))
            calls = next((number for number, one in enumerate(answers, 1) if UNREAD not in one.text), MOST_CALLS + 1)
        found = {word: re.findall(r" at (\S+) video", mount.call("watch", query=word).text) for word in planted}
    errors = [abs(float(times[-1]) - planted[word]) for word, times in found.items() if times]
    took = f"{timer.seconds:.0f} s", f"{timer.cpu_seconds:.0f} s of CPU"
    measure.row("searchable after", *took, target="<= 120 s", met=timer.seconds <= 120)
    measure.row("calls", str(calls), target="<= 3", met=calls <= 3)
    measure.row("planted words found", f"{len(errors)} of {len(planted)}", f"at most {max(errors):.2f} s off")


def following(path: Path) -> None:
    """The screencast is played as a live screen."""
    with (
        tempfile.TemporaryDirectory() as home,
        Recorder(str(path), home=home, read_text=True),
        Store(Path(home)) as store,
    ):
        time.sleep(5)  # Its imports, and the first screen.
        reader = next(child for child in psutil.Process().children() if "--follow" in child.cmdline())
        (percent,) = measure.cpu_percents([reader.pid], FOLLOWED_SECONDS)
        session = find_session(store, 1, [])
        behind_us = max((session.end_us - part.start_us for part in unread_of(store, session.decks[0].id)), default=0)
    behind = f"{to_seconds(behind_us):.1f} s behind"
    measure.row(
        "a reader that follows it live", f"{percent:.0f}% of a core", behind, target="<= 25%", met=percent <= 25
    )


class _Timer:
    """Wall time, and the CPU time of a process and of its children that have ended."""

    def __init__(self, pid: int) -> None:
        self._process = psutil.Process(pid)

    def __enter__(self) -> "_Timer":
        self.seconds, self.cpu_seconds = time.perf_counter(), sum(self._process.cpu_times()[:4])
        return self

    def __exit__(self, *_: object) -> None:
        self.seconds = time.perf_counter() - self.seconds
        self.cpu_seconds = sum(self._process.cpu_times()[:4]) - self.cpu_seconds


@cache
def _rapidocr():
    from rapidocr import RapidOCR

    engine = RapidOCR(params={"Global.log_level": "error"})
    engine(screen((10, 10, "Loaded")))
    return engine


def _middle_frame(path: Path):
    with av.open(path) as container:
        container.seek(middle := container.duration // 2)
        frame = next(frame for frame in container.decode(video=0) if frame.time >= middle / av.time_base)
        return frame.to_ndarray(format="bgr24")


def _plain(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def small_print() -> None:
    print("\nCharacters read rightly, from recorded footage")
    rng = Random(100)
    for (name, colours), px in product((("light", LIGHT), ("dark", DARK)), (12, 13, 14)):
        wrong = total = 0
        for face in FACES:
            truth = "\n".join(_screen_line(rng) for _ in range(LINES))
            with tempfile.TemporaryDirectory() as home:
                with Recorder(home=home) as recorder:
                    recorder.push("screen", screen((20, 20, truth), size=(800, 320), colours=colours, px=px, face=face))
                with Eyes(home, read_seconds=600) as eyes:
                    read = "\n".join(quotations(eyes.frame(mode="text")))
            wrong, total = wrong + edit_distance(read, truth), total + len(truth)
        share = 1 - wrong / total
        measure.row(f"{px} px, {name}", f"{share:.2%} of {total}", target="99%", met=share >= 0.99)


def _screen_line(rng: Random) -> str:
    one, two, number = words(rng, 1, 1), words(rng, 1, 1), rng.randrange(100_000)
    tails = (f"{one}_{two}({number})", f"/{one}/{two}.py:{number}", f"${number / 100:.2f}", f"{one}@{two}.org")
    return f"{words(rng, 3, 5).capitalize()}{rng.choice('.,:')} {rng.choice(tails)}"


def looks() -> None:
    print()
    measure.heading()
    rng, times = Random(100), measure.Timings()
    with tempfile.TemporaryDirectory() as home, Recorder(home=home) as recorder:
        Path(home, "oriel.toml").write_text("read_seconds = 600")
        with mounted(home, env=OFFLINE) as mount:
            for seed in range(100, 103):
                desk = Desk(Random(seed), SCREEN, 1, 0)(0)
                recorder.push("screen", desk)
                with times.of("whole frame" if seed > 100 else "loading the networks"):
                    mount.call("look", mode="text")
                for _ in range(4):
                    frame, line = desk.copy(), f"Saved {words(rng, 2, 3)} {rng.randrange(10_000, 100_000)}"
                    paste(frame, lettering(line, font(FACES[0], 14), (220, 40, 40)), 900, SCREEN.height - 23)
                    time.sleep(0.2)
                    recorder.push("screen", frame)
                    with times.of("text look, one line changed"):
                        assert line[-5:] in mount.call("look", mode="text").text
                for _ in range(ROUNDS // 5):
                    recorder.push("screen", frame)
                    for name, mode in (("text look, nothing changed", "text"), ("picture look", "picture")):
                        with times.of(name):
                            mount.call("look", mode=mode)
    times.faster("text look, one line changed", "whole frame", 5)
    times.within("text look, nothing changed", "picture look", 1)
