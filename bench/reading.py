"""Sight as text: what a text replay quotes, how well small print is read, and how fast text looks and searches are.

docs/text.md gives the method.
"""

import re
import tempfile
import time
from collections import Counter
from itertools import accumulate, product
from pathlib import Path
from random import Random

import numpy as np

from bench import measure
from oriel import Eyes, Recorder
from oriel.base.clock import SECOND_US
from oriel.base.geometry import Size
from oriel.store.events import Event, log_events
from oriel.store.sessions import find_session
from oriel.store.store import Store
from tests.support.helpers import mounted, oriel
from tests.support.planted.backgrounds import Desk
from tests.support.planted.clips import backgrounds, clip
from tests.support.planted.drawing import PROSE, font, lettering, paste, words
from tests.support.writing import DARK, LIGHT, edit_distance, quotations, screen

SEEDS = (100, 101)  # Tune on seeds under 100.
SCREEN = Size(1920, 1080)
FACES = ("DejaVuSans.ttf", "DejaVuSerif.ttf", "DejaVuSansMono.ttf")
LINES = 12
DAYS, DAY_SECONDS = 30, 8 * 3600  # With a new line of text each second.
VOCABULARY = 50_000
ROUNDS = 100


def run() -> None:
    messages()
    small_print()
    looks()
    search()


def messages(seeds: tuple[int, ...] = SEEDS) -> None:
    planted, quoted, times = Counter(), Counter(), measure.Timings()
    for one in (clip(background, seed) for background in backgrounds() for seed in seeds):
        with tempfile.TemporaryDirectory() as home:
            oriel("import", one.path, "--home", home)
            with Eyes(home) as eyes, times.of("replay"):
                answer = eyes.replay(mode="text")
        codes = {code for line in quotations(answer) for code in re.findall(r"(?=(\d{5}))", line.replace(" ", ""))}
        for message, group in product(one.messages, (one.background, "all")):
            planted[group] += 1
            quoted[group] += message["code"] in codes
    print("Messages quoted by the first text replay")
    for group in (*backgrounds(), "all"):
        share, target = quoted[group] / planted[group], "90%" * (group == "all")
        figure = f"{quoted[group]} of {planted[group]} ({share:.0%})"
        measure.row(group, figure, target=target, met=share >= 0.9 or not target)
    measure.row("that replay takes", times.summary("replay"))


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
        with mounted(home) as mount:
            for seed in range(100, 105):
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


def search() -> None:
    rng, times = Random(100), measure.Timings()
    rare = ["".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=rng.randint(4, 10))) for _ in range(VOCABULARY)]
    known = [*PROSE.split(), *rare]
    with tempfile.TemporaryDirectory() as home:
        _fill_month(Path(home), rng, known)
        with mounted(home) as mount:
            for _ in range(ROUNDS):
                queries = {
                    "search, a rare word": {"query": rng.choice(rare)},
                    "search, a common word": {"query": rng.choice(known[:50])},
                    "search, three common words": {"query": " ".join(rng.sample(known[:50], 3))},
                    "search, one old session": {"query": rng.choice(known[:1000]), "session": 1},
                }
                for name, arguments in queries.items():
                    with times.of(name):
                        mount.call("watch", **arguments)
                with times.of("frame"):
                    mount.call("frame", at=rng.uniform(0, 20))
    print(f"\n{DAYS * DAY_SECONDS:,} lines in {DAYS} sessions")
    measure.heading("frame")
    for name in queries:
        times.within(name, "frame", 2)


def _fill_month(home: Path, rng: Random, known: list[str]) -> None:
    """Words are as frequent as Zipf's law has them. The last session is a desk in use, for `frame` to show."""
    weights = [*accumulate(1 / rank for rank in range(1, len(known) + 1))]
    for _ in range(DAYS):
        with Recorder(home=home) as recorder, Store(home) as store:
            for second in (0, DAY_SECONDS):
                recorder.push("screen", np.zeros((32, 32), np.uint8), at=second)
            deck = find_session(store, recorder.session, []).decks[0].id
            lines = (" ".join(rng.choices(known, cum_weights=weights, k=7)) for _ in range(DAY_SECONDS))
            with store._index.transaction():
                log_events(
                    store, (Event(deck, "shown", at * SECOND_US, at * SECOND_US, text) for at, text in enumerate(lines))
                )
    desk = Desk(rng, SCREEN, 1, 20)
    with Recorder(home=home) as recorder:
        for tenth in range(201):
            recorder.push("screen", desk(tenth / 10), at=tenth / 10)
