"""How fast a search of a month's text is."""

import tempfile
from itertools import accumulate
from pathlib import Path
from random import Random

import numpy as np

from bench import measure
from oriel import Recorder
from oriel.base.clock import SECOND_US
from oriel.base.geometry import Size
from oriel.store.events import Event, log_events
from oriel.store.sessions import find_session
from oriel.store.store import Store
from tests.support.helpers import mounted, oriel
from tests.support.planted.backgrounds import Desk
from tests.support.planted.drawing import PROSE

SCREEN = Size(1920, 1080)
DAYS, DAY_SECONDS = 30, 8 * 3600  # With a new line of text each second.
VOCABULARY = 50_000
ROUNDS = 100


def run() -> None:
    rng, times = Random(100), measure.Timings()
    rare = ["".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=rng.randint(4, 10))) for _ in range(VOCABULARY)]
    known = [*PROSE.split(), *rare]
    with tempfile.TemporaryDirectory() as home:
        _fill_month(Path(home), rng, known)
        oriel("read", "--home", home)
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
