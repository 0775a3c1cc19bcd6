"""Running change detection and keeping what it finds: for live footage, imports, windows of cached files and rebuilds.

Nothing else drives a `ChangeDetector` or writes detections, so all of those find the same things in the same frames.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import av

from oriel.base.clock import SECOND_US
from oriel.base.geometry import Size
from oriel.change.damage import Damage
from oriel.change.detector import ChangeDetector
from oriel.change.glitches import GlitchFilter, GlitchFinder, glimpse_of
from oriel.change.moment import Change, Detections, Moment
from oriel.change.sampler import Sampler
from oriel.change.states import State, merged
from oriel.picture.planes import Picture
from oriel.picture.video import Orientation, rough_luma
from oriel.store import locks, moments, timeline
from oriel.store.codec import Codec, Decoder
from oriel.store.footage import note_damage, packets_from
from oriel.store.sessions import Deck
from oriel.store.store import Store

MARGIN_US = 3 * SECOND_US  # The detector must see what was there before a thing came, and see it go.
PICTURES_AHEAD = 3
Timed = tuple[av.VideoFrame, int]
Found = tuple[Picture, int] | Moment


class Span(NamedTuple):
    """A stretch that awaits change detection."""

    table: moments.Pending
    start_us: int
    end_us: int


class Indexer:
    """Finds and keeps the changes, moments and states of one unbroken run of a deck's footage."""

    def __init__(self, store: Store, deck: int, *, exact: bool, only: Span | None = None) -> None:
        """`exact` says that the pixels carry no noise. With `only`, just what begins in that stretch is kept."""
        self._exact = exact
        self._finder = GlitchFinder()
        self._filter: GlitchFilter[Picture] = GlitchFilter()
        self._detector = ChangeDetector(exact)
        self._writer = moments.MomentWriter(store, deck)
        self._only = only
        self._lead_in: list[State] = []

    def see(self, picture: Picture, at_us: int, damage: Damage | None = None) -> None:
        """Take a new frame. `damage`, if given, holds every pixel that differs from the frame before."""
        glimpse = glimpse_of(picture.y)
        if self._exact:  # Someone may be waiting for this very change, so it goes on at once.
            self._detect(self._finder.see(glimpse, picture.size, at_us))
            self._keep(self._detector.see(picture, at_us, damage))
        else:
            self._detect(self._filter.see(picture, glimpse, picture.size, at_us))

    def see_decoded(self, frames: Iterable[Timed], codec: Codec) -> Iterator[int]:
        """Take all of a file's frames, yielding the time reached. Only those that are sampled become pictures."""
        for found in _ahead(_sampled(_without_glitches(frames, codec), codec)):
            self._detect([found])
            if not isinstance(found, Moment):
                yield found.began_us if isinstance(found, Moment) else found[1]

    def see_chart(self, picture: Picture, at_us: int) -> None:
        """Take a frame that is only a chart of its payload, with no moments to find or text to read."""
        self._keep(Detections([Change(at_us, "scene", picture.size.box)]))

    def idle(self, at_us: int) -> None:
        """Say that the last frame is still current."""
        self._detect([*self._finder.idle(at_us), *self._filter.idle(at_us)])
        held_us = self._filter.held_us
        self._keep(self._detector.idle(at_us if held_us is None else held_us - 1))

    def finish(self, end_us: int) -> None:
        self._detect([*self._finder.idle(None), *self._filter.idle(None)])
        self._keep(self._detector.finish(end_us))
        if self._only and self._lead_in:
            self._writer.keep(Detections(states=[merged(self._lead_in, self._only.start_us)]))

    def _detect(self, found: Iterable[Found]) -> None:
        for one in found:
            self._keep(self._detector.add_glitch(one) if isinstance(one, Moment) else self._detector.see(*one))

    def _keep(self, found: Detections) -> None:
        if self._only:
            # The rest is a neighbouring stretch's to report. What led up to this one becomes its first state.
            table, start_us, end_us = self._only
            self._lead_in += [state for state in found.states if state.at_us <= start_us]
            kept = Detections(states=[state for state in found.states if start_us < state.at_us < end_us])
            if table == "unwatched":
                kept.changes = [change for change in found.changes if start_us <= change.at_us < end_us]
                kept.moments = [moment for moment in found.moments if start_us <= moment.began_us < end_us]
            found = kept
        self._writer.keep(found)


def pending_spans(store: Store, deck: Deck, start_us: int, end_us: int) -> list[Span]:
    """The stretches in which detection must run before this window is known: of a skimmed file, or of format 1."""
    tables: tuple[moments.Pending, ...] = ("unwatched", "untracked")
    return [
        Span(table, *edges)
        for table in tables
        for edges in moments.undetected_within(store, table, deck.id, start_us - MARGIN_US, end_us + 1)
    ]


def detect_window(
    store: Store, deck: Deck, start_us: int, end_us: int, progress: Callable[[float], object] = float
) -> None:
    """Run detection on a window, where that has not been done yet. `progress` is told the share of it reached."""

    def reached(at_us: int) -> None:
        progress(min(1, max(0, at_us - start_us) / max(1, end_us - start_us)))

    with locks.hold(store.detection_lock(deck.session)):
        for span in pending_spans(store, deck, start_us, end_us):
            _detect_span(store, replace(deck, horizon_us=0), span, reached)
            moments.mark_detected(store, span.table, deck.id, span.start_us, span.end_us)


def keep_samples(store: Store, deck: Deck, start_us: int, end_us: int, samples: Detections) -> None:
    """They replace earlier ones. The stretch stays pending, so examining it later replaces these in turn."""
    with store.transaction():
        moments.discard_unfinished(store, "unwatched", deck.id, start_us, end_us)
        moments.MomentWriter(store, deck.id).keep(samples)


def _detect_span(store: Store, deck: Deck, span: Span, reached: Callable[[int], None]) -> None:
    moments.discard_unfinished(store, span.table, deck.id, span.start_us, span.end_us)
    for first, start_us, end_us in _by_segment(store, deck, span):
        until_us = min(end_us + MARGIN_US, first.segment_end_us)
        times = timeline.frame_times(store, first, until_us)
        decoder = Decoder(first.codec)
        frames = decoder.frames(first, partial(packets_from, store, first), reach=max(times) - first.number + 24)
        timed = ((frame, times[frame.pts]) for frame in frames if frame.pts in times)
        indexer = Indexer(store, deck.id, exact=False, only=Span(span.table, start_us, end_us))
        for at_us in indexer.see_decoded(timed, Codec.from_json(first.codec)):
            reached(at_us)
        indexer.finish(until_us)
        if decoder.damaged:
            note_damage(store, first)


def _by_segment(store: Store, deck: Deck, span: Span) -> Iterator[tuple[timeline.Frame, int, int]]:
    """For each segment that the stretch touches, the frame to start from and the part of the stretch."""
    for start_us, end_us in timeline.segment_spans(store, deck, span.start_us, span.end_us):
        if first := timeline.frame_at(store, deck, max(start_us, span.start_us - MARGIN_US)):
            yield first, max(start_us, span.start_us), min(max(end_us, start_us + 1), span.end_us)


def _ahead(coming: Iterator[Found]) -> Iterator[Found]:
    """Decoding goes on in another thread while the detector works."""
    with ThreadPoolExecutor(1, "oriel decode") as pool:
        asked = deque(pool.submit(next, coming, None) for _ in range(PICTURES_AHEAD))
        while ready := asked.popleft().result():
            asked.append(pool.submit(next, coming, None))
            yield ready


def _without_glitches(frames: Iterable[Timed], codec: Codec) -> Iterator[Timed | Moment]:
    glitches: GlitchFilter[av.VideoFrame] = GlitchFilter()
    turn, stored, size = Orientation(*codec.turn), (0, 0), Size(0, 0)
    for frame, at_us in frames:
        if (frame.width, frame.height) != stored:
            stored, size = (frame.width, frame.height), codec.picture(frame).size.checked(still=codec.still)
        yield from glitches.see(frame, turn.apply(glimpse_of(rough_luma(frame))), size, at_us)
    yield from glitches.idle(None)


def _sampled(coming: Iterable[Timed | Moment], codec: Codec) -> Iterator[Found]:
    """Leaves out what the detector would skip, before it is turned, scaled or tone-mapped for nothing."""
    sampler: Sampler[av.VideoFrame] = Sampler()

    def pictures(*taken: Timed | None) -> list[Found]:
        return [(codec.picture(frame), at_us) for frame, at_us in filter(None, taken)]

    for one in coming:
        yield from [one] if isinstance(one, Moment) else pictures(sampler.hold(*one), sampler.take_if_due(one[1]))
    yield from pictures(sampler.take())
