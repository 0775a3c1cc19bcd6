"""Text that came and went, told as flashes as soon as it has gone."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from oriel.base.geometry import Box, Size
from oriel.change import params as p
from oriel.change.moment import Moment, MomentCollector
from oriel.change.score import Distinct, factors_of, letters_of
from oriel.change.states import LINE, State
from oriel.change.timeline import around, touching


@dataclass(slots=True)
class _Stay:
    """A distinct line's time on show, wherever it moved."""

    record: np.void
    letters: float
    came_us: int
    is_new: bool
    places: int = 0
    placed_us: int = 0
    """When it came to its last place."""
    went_us: int | None = None
    outgrown: bool = False


class Messages:
    """Follows the states of a run of frames of one size."""

    def __init__(self, collector: MomentCollector, frame_size: Size) -> None:
        self._collector, self._frame_size = collector, frame_size
        self._standing: dict[bytes, _Stay] = {}
        self._stays: dict[int, _Stay] = {}
        """By key, in the order in which they came."""
        self._gone: deque[_Stay] = deque()
        self._first_us: int | None = None
        self.told: deque[Moment] = deque(maxlen=8)

    @property
    def due_us(self) -> int | None:
        return (self._gone[0].went_us or 0) + p.GONE_US if self._gone else None

    def see(self, state: State) -> None:
        self._first_us = state.at_us if self._first_us is None else self._first_us
        for box in state.went:
            if stay := self._standing.pop(box.tobytes(), None):
                stay.places -= 1
                if not stay.places:
                    stay.went_us = state.at_us
                    if stay.is_new and p.BRIEFEST_US <= state.at_us - stay.came_us <= p.FLASH_US:
                        self._gone.append(stay)
        for record, box, key in zip(state.came, state.came["box"], state.came["key"].tolist(), strict=True):
            if (place := box.tobytes()) not in self._standing:
                stay = self._standing[place] = self._stay_of(record, key, state.at_us)
                stay.record, stay.places, stay.placed_us, stay.went_us = record, stay.places + 1, state.at_us, None
        if state.whole:
            self._stays = {
                key: stay
                for key, stay in self._stays.items()
                if stay.went_us is None or state.at_us - stay.went_us < p.FLASH_US
            }

    def settle(self, at_us: int) -> None:
        """Lines are told together, once the first of them has stayed away for longer than a fade or a scroll takes."""
        while self._gone and self._gone[0].went_us is None:
            self._gone.popleft()
        if (due_us := self.due_us) is None or at_us < due_us:
            return
        gone = [stay for stay in self._gone if stay.went_us is not None and stay.went_us <= at_us - p.GONE_US // 2]
        self._gone = deque(
            stay for stay in self._gone if stay.went_us is not None and stay.went_us > at_us - p.GONE_US // 2
        )
        if gone := [*{id(stay): stay for stay in gone if not stay.outgrown}.values()]:
            self._tell(gone)

    def _stay_of(self, record: np.void, key: int, at_us: int) -> _Stay:
        stay, parent = self._stays.get(key), self._stays.get(int(record["extends"]))
        if parent:
            parent.outgrown = True
        # The same message twice is two events. A line that was only covered, scrolled or touched is back.
        if stay and (
            stay.went_us is None
            or at_us - stay.went_us < max(p.GONE_US, stay.went_us - stay.came_us)
            or not stay.is_new
            or parent
        ):
            stay.outgrown = False
            return stay
        whole = float(letters_of(np.array([record]))[0])
        stay = self._stays[key] = _Stay(record, whole * record["novelty"] / 255, at_us, at_us != self._first_us)
        if parent and parent.is_new:
            if parent.letters > stay.letters:  # A line of a page stays in its crowd when the pointer touches it.
                stay.came_us = parent.came_us
            stay.letters = min(whole, stay.letters + parent.letters)
        return stay

    def _tell(self, gone: list[_Stay]) -> None:
        first_us = min(stay.came_us for stay in gone) - 3 * p.CROWD_US
        ids = set(map(id, gone))
        others = (
            stay for stay in self._stays.values() if (stay.came_us >= first_us or stay.places) and not stay.outgrown
        )
        stays = [*gone, *(stay for stay in others if id(stay) not in ids)]
        lines = np.frombuffer(b"".join(stay.record.tobytes() for stay in stays), LINE)
        letters, came_us, went_us = np.array(
            [(stay.letters, stay.came_us if stay.is_new else -np.inf, stay.went_us or np.inf) for stay in stays]
        ).T
        distinct = Distinct(lines, letters, came_us, went_us - came_us, np.zeros(len(stays)))
        weights = np.prod([*factors_of(distinct, len(gone)).values()], axis=0)
        boxes, left = lines["box"][: len(gone)].astype(np.int64), np.ones(len(gone), np.bool_)
        while (weights * left).max() >= p.FLASH_WEIGHT:
            best = int((weights * left).argmax())
            peers = left & (abs(came_us[: len(gone)] - came_us[best]) <= p.GONE_US)
            group, reach = np.arange(len(gone)) == best, p.DIALOG_GAP * int(lines["size"][best])
            while (grown := peers & touching(boxes, around(boxes[group]).padded(reach))).sum() > group.sum():
                group = grown
            left &= ~group
            self._add(gone[best], around(boxes[group]), float(weights[best]))

    def _add(self, stay: _Stay, box: Box, weight: float) -> None:
        went_us, size = stay.went_us or 0, self._frame_size
        box = box.padded(int(stay.record["size"]) // 2).overlap(size.box)
        shown_us = stay.placed_us + max(0, went_us - stay.placed_us - p.SAMPLE_US) // 2
        moment = Moment(0, "flash", stay.came_us, went_us, shown_us, box, size, min(1, weight / p.FULL_MESSAGE))
        self.told.append(self._collector.add(moment))
