"""`ChangeDetector`: takes a deck's frames as they come, and reports its changes and moments."""

from oriel.base.geometry import Box
from oriel.change import params as p
from oriel.change.activity import Activity
from oriel.change.damage import Damage, extent, gathered
from oriel.change.diff import Differ, Sample, Thumbs
from oriel.change.messages import Messages
from oriel.change.moment import Change, Detections, Moment, MomentCollector
from oriel.change.noise import NoiseFilter
from oriel.change.sampler import Sampler
from oriel.change.scenes import Scenes
from oriel.change.states import State, StateTracker
from oriel.picture.planes import Picture


class ChangeDetector:
    """Each call returns what has been found since the last. `exact` says that the pixels carry no noise."""

    def __init__(self, exact: bool) -> None:
        self._exact = exact
        self._collector = MomentCollector()
        self._run: _Stages | None = None
        self._sampler: Sampler[Picture] = Sampler()
        self._damage: Damage = ()
        """Since the last sample."""
        self._due_us: int | None = None

    def see(self, picture: Picture, at_us: int, damage: Damage | None = None) -> Detections:
        """Take a new frame. `damage`, if given, holds every pixel that differs from the frame before."""
        whole = picture.size.box
        damage = (whole,) if damage is None else damage
        if self._run and not self._run.continues(picture):
            self._end(at_us)
        if self._run is None:
            self._collector.detections.changes.append(Change(at_us, "scene", whole))
            self._run = _Stages(self._collector, picture, at_us, self._exact)
            self._sampler = Sampler(due_us=at_us + p.SAMPLE_US)
        elif damage:
            self._examine(self._sampler.hold(picture, at_us))
            self._damage = gathered([*self._damage, *damage])
            if self._exact and at_us < self._sampler.due_us:
                self._flush_early(extent(damage), at_us)
        return self._advance(at_us, force=True)

    def add_glitch(self, glitch: Moment) -> Detections:
        """Report a glitch, in place of the scene or flash that any of its frames has begun."""
        self._collector.add(glitch)
        self._examine(self._sampler.take())  # It may be the frame that is back.
        if self._run:
            self._run.take_back(glitch)
        return self._collector.hand_over()

    def idle(self, at_us: int) -> Detections:
        """Say that the last frame is still current."""
        return self._advance(at_us, force=False)

    def finish(self, at_us: int) -> Detections:
        """End everything that is open, at the end of the footage or before a gap in it."""
        self._end(at_us)
        return self._collector.hand_over()

    def _flush_early(self, damage: Box, at_us: int) -> None:
        """An exact frame may be the last for a while, so its change cannot wait for the next sample."""
        if self._run and damage.area >= p.SKIPPED_AREA and self._run.large_change:
            self._collector.detections.changes.append(Change(at_us, "motion", damage))
        else:
            self._sampler.due_us = at_us

    def _advance(self, at_us: int, force: bool) -> Detections:
        if due := self._sampler.take_if_due(at_us):
            self._examine(due)
            force = True
        if self._run and not self._sampler.held and (force or (self._due_us is not None and at_us >= self._due_us)):
            self._due_us = self._run.settle(at_us)
        return self._collector.hand_over()

    def _examine(self, sampled: tuple[Picture, int] | None) -> None:
        if self._run and sampled and self._damage:
            self._run.see(*sampled, self._damage)
            self._damage = ()

    def _end(self, at_us: int) -> None:
        self._examine(self._sampler.take())
        if self._run:
            self._run.finish(at_us)
        self._run = None


class _Stages:
    """Follows an unbroken run of frames of one size."""

    def __init__(self, collector: MomentCollector, picture: Picture, at_us: int, exact: bool) -> None:
        self._collector = collector
        self._thumbs = Thumbs(picture)
        self._last = first = Sample(picture, at_us, self._thumbs.thumb())
        self.large_change = False
        """Whether the last sample had news over a large area."""
        self._differ = Differ(first, exact)
        self._noise = NoiseFilter(self._differ.step)
        self._scenes = Scenes(collector, first)
        self._states = StateTracker(first)
        self._messages = Messages(collector, first.picture.size)
        self._activity = Activity(collector, first, self._messages.told)

    def continues(self, picture: Picture) -> bool:
        last = self._last.picture
        return (picture.y.shape, picture.cb.shape) == (last.y.shape, last.cb.shape)

    def see(self, picture: Picture, at_us: int, damage: Damage) -> None:
        self.settle(at_us - p.SAMPLE_US)  # Footage with a variable rate has no frames while the picture is still.
        self._thumbs.redraw(picture, damage)
        sample = Sample(picture, at_us, self._thumbs.thumb())
        difference = self._differ.compare(sample, damage)
        kind = self._scenes.see(sample, difference)
        if kind == "scene":
            self._activity.finish(sample.at_us)
            self._activity = Activity(self._collector, sample, self._messages.told)
            news = [extent(difference.boxes)]
            self._collector.detections.changes.append(Change(sample.at_us, "scene", news[0]))
        else:
            news = self._noise.news(difference.boxes, self._last, sample)
            self._activity.see(sample, news, kind == "motion")
        pointer = self._noise.pointer.place if kind != "scene" else None
        self._keep(self._states.see(sample, difference.dirty, damage, news, pointer))
        self.large_change = any(box.area >= p.SKIPPED_AREA for box in news)
        self._last = sample

    def settle(self, at_us: int) -> int | None:
        """Report what has come to rest by `at_us`, and say when something next may."""
        if late := self._noise.overdue(at_us):
            self._activity.see(self._last, late, False)
        self._keep(self._states.settle(at_us))
        self._messages.settle(at_us)
        self._scenes.settle(at_us)
        self._activity.settle(at_us)
        dues = (part.due_us for part in (self._noise, self._states, self._messages, self._scenes, self._activity))
        return min((due_us for due_us in dues if due_us is not None), default=None)

    def take_back(self, glitch: Moment) -> None:
        self._scenes.take_back(glitch)
        self._activity.take_back(glitch)

    def finish(self, at_us: int) -> None:
        self._keep(self._states.finish())
        self._messages.settle(at_us + p.GONE_US)
        self._scenes.finish(at_us)
        self._activity.finish(at_us)

    def _keep(self, states: list[State]) -> None:
        self._collector.detections.states += states
        for state in states:
            self._messages.see(state)
