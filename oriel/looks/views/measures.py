"""A short window, frame by frame: which frames changed, and what can be said of that in words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from statistics import mean
from typing import NamedTuple

from oriel.base.clock import SECOND_US, stamp
from oriel.base.geometry import Size
from oriel.change import params as p
from oriel.change.runs import Run, runs_of
from oriel.change.shift import Shift, shift_between
from oriel.change.steps import Step, StepFinder
from oriel.looks.context import Call
from oriel.looks.select import ReplayRange, source_box
from oriel.picture.planes import Picture
from oriel.store import timeline
from oriel.store.audit import Quote, is_removed
from oriel.store.footage import FootageGone
from oriel.store.playback import frames_from, pictures_of
from oriel.store.timeline import Frame

HELD_BYTES = 40_000_000  # Changed frames are kept up to this, and the rest decoded again.
LONGEST_SECONDS = 20  # Clients give up after 60 s, and frames may be decoded twice.
MOST_MEASURES = 6
RATE_US = 10 * SECOND_US  # A recording has only frames that changed, so its rate is read from this much of it.
SMOOTH_US, SMOOTH_SHARE = 35_000, 2 / 3  # A run is one motion if this share of its steps come so fast.


class Measure(NamedTuple):
    """A run, in words."""

    run: Run
    words: str
    times: int = 1
    """How many runs it stands for."""


@dataclass
class Film:
    """Every frame of a window, and the runs of change in them."""

    call: Call
    span: ReplayRange
    frames: list[Frame]
    size: Size
    runs: list[Run]
    held: dict[int, Picture] = field(repr=False)
    """By their place in `frames`."""

    @property
    def quote(self) -> Quote:
        """Its words tell of every frame, so forgetting any of them takes the answer."""
        deck = self.span.deck
        return Quote(deck.session, deck.name, self.frames[0].at_us, self.frames[-1].at_us)

    @property
    def is_recorded(self) -> bool:
        return self.span.instant.session.kind == "recorded"

    def time_of(self, number: int) -> int:
        return max(self.frames[number].at_us, self.span.start_us)

    def hold(self, numbers: Iterable[int]) -> None:
        """Have the pictures of these frames at hand, and no others."""
        wanted = sorted(set(numbers))
        self.held = {number: self.held[number] for number in wanted if number in self.held}
        missing = [number for number in wanted if number not in self.held]
        decoded = pictures_of(self.call.store, [self.frames[number] for number in missing])
        self.held.update(zip(missing, (picture for _, picture in decoded), strict=True))

    @cached_property
    def ranked(self) -> list[Run]:
        """What came back, and then what is large and long, comes first."""

        def rank(run: Run) -> tuple[bool, bool, float]:
            return run.is_blip, not run.is_slight, run.box.area * len(run.parts)

        return sorted(self.runs, key=rank, reverse=True)

    @property
    def measured_frames(self) -> list[int]:
        """Those that `measures` needs held."""
        return [number for group in self._alike for number in _ends(group[0])]

    def measures(self) -> list[Measure]:
        """The most telling first."""
        return [Measure(group[0], self._words(group), len(group)) for group in self._alike]

    @cached_property
    def _alike(self) -> list[list[Run]]:
        """A flicker that repeats is told once."""
        groups: dict[object, list[Run]] = {}
        for run in self.ranked:
            groups.setdefault(tuple(edge // p.CELL for edge in run.box) if run.is_blip else run, []).append(run)
        return [sorted(group, key=lambda run: run.first.number) for group in groups.values()][:MOST_MEASURES]

    def _words(self, group: Sequence[Run]) -> str:
        run, *again = group
        before, after = (self.held[number] for number in _ends(run))
        # Of a blip, only a single departure is one move.
        shift = None if run.is_blip and len(run.parts) > 2 else shift_between(before, after, run.box)
        words = self._blip_words(run, shift) if run.is_blip else self._run_words(run, shift)
        if again:
            words += f"; {_counted(len(again), 'more flicker')} there until {stamp(again[-1].last.at_us)}"
        return f"native:{run.box} {words}"

    def _blip_words(self, run: Run, shift: Shift | None) -> str:
        length_us, count = run.last.at_us - run.first.at_us, run.last.number - run.first.number
        length = _milliseconds(length_us)
        if abs(length_us - count * self.interval_us) < self.interval_us / 2:  # None is missing for being the same.
            length = f"{_counted(count, 'frame')} ({length})"
        return f"{shift.words if shift else 'changed'} for {length}, then was as before"

    def _run_words(self, run: Run, shift: Shift | None) -> str:
        what, count = shift.words if shift else "changed", len(run.parts)
        if count == 1:
            words = f"{what} slowly" if run.first.crept else f"{what} in one frame"
        elif not self._is_smooth(run):
            words = f"{what} in {count} steps until {stamp(run.last.at_us)}"
        else:
            words = f"{what} over {self._length(run)}{self._stall_words(run)}"
        if run.undoes is run:
            return f"{words}, ending as it began"
        return f"{words}, back as before {stamp(run.undoes.first.at_us)}" if run.undoes else words

    def _length(self, run: Run) -> str:
        first, last, gap_us = run.first, run.last, run.usual_gap_us
        # The first changed frame is already one frame into it, or two if it took that many to show.
        length = _milliseconds(last.at_us - first.at_us + gap_us * (2 if first.crept else 1))
        end_us = min(self.span.end_us, timeline.seen_us(self.frames[-1]))
        if min(first.at_us - self.time_of(0), end_us - last.at_us) < 1.5 * gap_us:
            return f"at least {length}"
        # A fade's ends are lost in the codec's noise.
        is_sharp = all(any(place.sharp for place in part.places) for part in (run.parts[0], run.parts[-1]))
        return length if is_sharp else f"about {length}"

    def _is_smooth(self, run: Run) -> bool:
        most_us = max(SMOOTH_US, 1.5 * self.interval_us)
        close = [after.step.at_us - one.step.at_us <= most_us for one, after in pairwise(run.parts)]
        return len(close) > 1 and mean(close) >= SMOOTH_SHARE

    def _stall_words(self, run: Run) -> str:
        stalls = [(after.at_us - one.at_us, one.at_us) for one, after in self.stalls_of(run)]
        if not stalls:
            return ""
        length_us, at_us = max(stalls)
        which = "one stall of" if len(stalls) == 1 else f"{len(stalls)} stalls, the longest"
        return f", with {which} {_milliseconds(length_us)} at {stamp(at_us)}"

    def stalls_of(self, run: Run) -> list[tuple[Step, Step]]:
        """Not a typist's pauses, nor frames that the recorder itself dropped."""
        if run.is_blip or not self._is_smooth(run) or (run.is_slight and run.usual_gap_us > SMOOTH_US):
            return []
        store, deck = self.call.store, self.span.deck
        return [
            pair for pair in run.stalls if not timeline.dropped_frames(store, deck, pair[0].at_us + 1, pair[1].at_us)
        ]

    @cached_property
    def _gaps_us(self) -> list[int]:
        times = [frame.at_us for frame in self.frames]
        if self.is_recorded and len(times) < p.RATE_FRAMES:
            earliest_us = max(self.span.end_us - RATE_US, self.span.deck.start_us or 0)
            first = timeline.frame_at(self.call.store, self.span.deck, min(earliest_us, times[0])) or self.frames[0]
            times = [frame.at_us for frame in frames_from(self.call.store, first, self.span.end_us)]
        return sorted(after - one for one, after in pairwise(times))

    @cached_property
    def interval_us(self) -> float:
        """Between frames, where they come fastest."""
        short_us = self._gaps_us[len(self._gaps_us) // 5]
        return mean(gap_us for gap_us in self._gaps_us if short_us / 1.5 <= gap_us <= 1.5 * short_us)

    @property
    def rate(self) -> str:
        fps = SECOND_US / self.interval_us
        rate = f"{fps:.0f} fps" if fps >= 3 else f"{fps:.1g} fps"
        if self.is_recorded:  # It keeps no frame that is the same as the last.
            return f"captured at {rate} or more"
        return f"captured at {rate}" if self._gaps_us[-1] < 1.5 * self.interval_us else f"captured at up to {rate}"


def film_of(call: Call, span: ReplayRange) -> Film | None:
    """None unless the window is short and unbroken, has one size, and something changed in it."""
    frames = _frames_of(call, span) if span.instant.at_us - span.start_us <= p.SHORT_WINDOW_US else []
    if len(frames) < 2:
        return None
    deadline, pictures = call.deadline(LONGEST_SECONDS), pictures_of(call.store, frames)
    try:
        first = next(pictures)[1]
        size, held = first.size, {0: first}
        finder = StepFinder(first, source_box(span.region, size) if span.region else size.box)
        room = HELD_BYTES // sum(plane.size for plane in first.planes)
        previous = first
        for number, (frame, picture) in enumerate(pictures, 1):
            if picture.size != size or picture.subsampled != first.subsampled or deadline.expired():
                return None
            if finder.see(picture, frame.at_us, is_key=frame.keyframe == frame.number) and len(held) < room:
                held |= {number - 1: previous, number: picture}
            previous = picture
    except FootageGone:  # The storyboard may need only frames that are whole.
        return None
    held[len(frames) - 1] = previous
    runs = runs_of(finder.steps())
    return Film(call, span, frames, size, runs, held) if runs else None


def _frames_of(call: Call, span: ReplayRange) -> list[Frame]:
    """Nothing can be timed across a gap."""
    store, deck = call.store, span.deck
    first = timeline.frame_at(store, deck, min(span.end_us, max(span.start_us, deck.start_us or 0)))
    if not first or is_removed(store, deck.session, deck.name, first.at_us, span.instant.at_us):
        return []
    frames = list(frames_from(store, first, span.end_us))
    return [] if timeline.gaps(store, deck, first.at_us, frames[-1].at_us) else frames


def _ends(run: Run) -> tuple[int, int]:
    """The frames between which its move is measured."""
    return run.first.number - 1, run.first.number if run.is_blip else run.last.number


def _milliseconds(length_us: float) -> str:
    return f"{length_us / 1000:.0f} ms"


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
