"""Three tempos over one `Eyes`: reflexes at capture rate, a tactical tick, and a deliberative look."""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

from oriel.agent.sensors import Reading, Sensors
from oriel.base.clock import to_seconds
from oriel.base.errors import OrielError
from oriel.base.geometry import MAX_SIDE, Size, parse_region
from oriel.looks.answer import Answer
from oriel.looks.arguments import ACTIONS
from oriel.looks.eyes import Eyes
from oriel.looks.select import source_box

MAX_REFLEX_HZ, MAX_TACTICAL_HZ = 30, 4
SCENE_GAP_SECONDS = 2  # A run of cuts must not turn the dearest tempo into the fastest.
_TICK_TEXT = """look_id 12345: screen, 1280x720, session 123 at 1234.567 (now)
changed: motion native:1000,1000,1920,1080; 2 more
note: picture shrunk to fit"""

Place = tuple[int, float]
"""A session, and seconds into it."""


@dataclass
class _Tempo:
    act: Callable[[Answer], object]
    budget: int
    period: float
    worker: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(1, "oriel tempo"))
    turn: Future[None] | None = None
    began: float = -math.inf
    last_look: int | None = None
    seen: Place = (0, 0)

    def is_busy(self) -> bool:
        """Raises what its last turn raised."""
        if self.turn and self.turn.done():
            turn, self.turn = self.turn, None
            turn.result()
        return self.turn is not None


class Loop:
    """Calls `reflex` with each `Reading`, and `tactical` and `deliberate` with looks, each on a thread of its own.

    A tick that finds its model busy is dropped, so every look is fresh. Only changes in `box` cause a tactical tick.
    """

    def __init__(
        self,
        eyes: Eyes,
        *,
        reflex: Callable[[Reading], object] | None = None,
        tactical: Callable[[Answer], object] | None = None,
        deliberate: Callable[[Answer], object] | None = None,
        deck: str | None = None,
        box: str = "all",
        reflex_hz: float = MAX_REFLEX_HZ,
        tactical_hz: float = 2,
        tactical_budget: int = 600,
        deliberate_seconds: float = 30,
        deliberate_budget: int = ACTIONS["look"].ceiling,
    ) -> None:
        _check("reflex_hz", reflex_hz, MAX_REFLEX_HZ)
        _check("tactical_hz", tactical_hz, MAX_TACTICAL_HZ)
        _check("deliberate_seconds", deliberate_seconds, 3600)
        source_box(parse_region(box), Size(MAX_SIDE, MAX_SIDE))  # Refused now, not at the first change.
        for name, act, budget in (
            ("tactical", tactical, tactical_budget),
            ("deliberate", deliberate, deliberate_budget),
        ):
            if act:
                _check_picture_fits(eyes, f"{name}_budget", budget)
        self.counts: Counter[str] = Counter()
        """How many `readings`, `tactical` and `deliberate` turns, and ticks skipped as `unchanged` or `busy`."""
        self._eyes, self._sensors, self._box = eyes, Sensors(eyes, deck), box
        self._reflex, self._period = reflex, 1 / reflex_hz
        self._tactical = _Tempo(tactical, tactical_budget, 1 / tactical_hz) if tactical else None
        self._deliberate = _Tempo(deliberate, deliberate_budget, deliberate_seconds) if deliberate else None
        self._changed: Place = (0, 0)
        self._cut: Place = (0, 0)
        self._stopped = threading.Event()

    def run(self, seconds: float = math.inf) -> None:
        """Until `stop`, the end of the recording, or the time is up. Raises whatever a callback raised."""
        self._stopped.clear()
        deadline = time.monotonic() + seconds
        try:
            while not self._stopped.is_set() and (now := time.monotonic()) < deadline:
                self.step(now)
                self._stopped.wait(now + self._period - time.monotonic())
            self.wait()
        except OrielError:
            with self._eyes.model_context() as call:
                if call.writers() or not self.counts["readings"]:
                    raise
        finally:
            for tempo in self._tempos():
                if tempo.turn:
                    tempo.turn.exception()  # No callback outlives the run.

    def step(self, now: float) -> None:
        """One reading, and the ticks that are due at `now`, in seconds. For a program that has its own loop."""
        for tempo in self._tempos():
            tempo.is_busy()
        if not (reading := self._sensors.read()):
            return
        self.counts["readings"] += 1
        if changes := reading.changes_in(self._box):
            self._changed = max(self._changed, (reading.session, to_seconds(changes[-1].at_us)))
        if cuts := [change for change in reading.changes if change.kind == "scene"]:
            self._cut = max(self._cut, (reading.session, to_seconds(cuts[-1].at_us)))
        if self._reflex:
            self._reflex(reading)
        if self._tactical:
            self._tick(self._tactical, reading, now)
        if self._deliberate:
            self._ponder(self._deliberate, reading, now)

    def wait(self) -> None:
        """Until the turns that have begun have ended."""
        for tempo in self._tempos():
            if tempo.turn:
                tempo.turn.exception()
            tempo.is_busy()

    def stop(self) -> None:
        """End `run`, from any thread or callback."""
        self._stopped.set()

    def _tempos(self) -> list[_Tempo]:
        return [tempo for tempo in (self._tactical, self._deliberate) if tempo]

    def _tick(self, tempo: _Tempo, reading: Reading, now: float) -> None:
        if now - tempo.began < tempo.period:
            return
        # On the beat, unless a whole one was missed.
        tempo.began = tempo.began + tempo.period if now - tempo.began < 2 * tempo.period else now
        if tempo.is_busy():
            self.counts["busy"] += 1
        elif tempo.last_look and self._changed <= tempo.seen:
            self.counts["unchanged"] += 1
        else:
            self.counts["tactical"] += 1
            self._start(tempo, deck=reading.deck, since=tempo.last_look, box=self._box)

    def _ponder(self, tempo: _Tempo, reading: Reading, now: float) -> None:
        if tempo.is_busy():
            return
        gap = min(SCENE_GAP_SECONDS, tempo.period) if self._cut > tempo.seen else tempo.period
        if now - tempo.began >= gap:
            tempo.began = now
            self.counts["deliberate"] += 1
            self._start(tempo, deck=reading.deck)

    def _start(self, tempo: _Tempo, **arguments: object) -> None:
        def take_turn() -> None:
            answer = self._eyes.look(budget=tempo.budget, **arguments)
            if answer.meta["session"]:  # Not if the recording was paused just now.
                tempo.last_look, tempo.seen = answer.look_id, (answer.meta["session"], answer.meta["at"])
                tempo.act(answer)

        tempo.turn = tempo.worker.submit(take_turn)


def _check(name: str, value: float, most: int) -> None:
    if not 0 < value <= most:
        raise OrielError(f"{name}={value} is out of range. Give more than 0, and at most {most}.")


def _check_picture_fits(eyes: Eyes, name: str, budget: int) -> None:
    _check(name, budget, ACTIONS["look"].ceiling)
    pricing, text = eyes.pricing, f"{_TICK_TEXT}\n{eyes.settings.guard}".strip()
    needed = pricing.price(text, pricing.cheapest(Size(1280, 720)), budget).total_tokens
    if eyes.settings.mode != "text" and needed > budget:
        raise OrielError(
            f"{name}={budget} fits no picture under the price profile `{pricing.model}`, where a tick needs {needed} "
            'tokens. Raise it, give Eyes your model\'s own profile (such as model="qwen"), or give it mode="text".'
        )
