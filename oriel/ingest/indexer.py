"""Running change detection and keeping what it finds: for live footage, imports, windows of cached files and rebuilds.

Nothing else drives a `ChangeDetector` or writes detections, so all of those find the same things in the same frames.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import av

from oriel.base.clock import SECOND_US
from oriel.base.geometry import Box
from oriel.change.detector import ChangeDetector
from oriel.change.moment import Change, Detections
from oriel.change.sampler import Sampler
from oriel.picture.planes import Picture
from oriel.store import locks, moments, timeline
from oriel.store.codec import Codec, Decoder
from oriel.store.footage import note_damage, packets_from
from oriel.store.sessions import Deck
from oriel.store.store import Store

MARGIN_US = 3 * SECOND_US  # The detector must see what was there before a thing came, and see it go.
PICTURES_AHEAD = 3
Timed = tuple[av.VideoFrame, int]


class Indexer:
    """Finds and keeps the changes and moments of one unbroken run of a deck's footage."""

    def __init__(self, store: Store, deck: int, *, exact: bool, only: tuple[int, int] | None = None) -> None:
        """`exact` says that the pixels carry no noise. With `only`, just what begins in that stretch is kept."""
        self._detector = ChangeDetector(exact)
        self._writer = moments.MomentWriter(store, deck)
        self._only = only

    def see(self, picture: Picture, at_us: int, damage: Box | None = None) -> None:
        """Take a new frame. `damage`, if given, holds every pixel that differs from the frame before."""
        self._keep(self._detector.see(picture, at_us, damage))

    def see_chart(self, picture: Picture, at_us: int) -> None:
        """Take a frame that is only a chart of its payload, with no moments to find or text to read."""
        self._keep(Detections([Change(at_us, "scene", picture.size.box)]))

    def idle(self, at_us: int) -> None:
        """Say that the last frame is still current."""
        self._keep(self._detector.idle(at_us))

    def finish(self, end_us: int) -> None:
        self._keep(self._detector.finish(end_us))

    def _keep(self, detections: Detections) -> None:
        self._writer.keep(_begun_between(detections, *self._only) if self._only else detections)


def sampled_pictures(frames: Iterable[Timed], codec: Codec) -> Iterator[tuple[Picture, int]]:
    """The pictures of a file that an `Indexer` should see, with their times."""
    for picture, at_us in _ahead((codec.picture(frame), at_us) for frame, at_us in _sampled(frames)):
        picture.size.checked()
        yield picture, at_us


def pending_spans(store: Store, deck: Deck, start_us: int, end_us: int) -> list[tuple[int, int]]:
    """The stretches of a skimmed file in which detection must run before this window's moments are known."""
    return moments.undetected_within(store, deck.id, start_us - MARGIN_US, end_us + 1)


def detect_window(store: Store, deck: Deck, start_us: int, end_us: int) -> None:
    """Find the moments of a window of a skimmed file, where that has not been done yet."""
    with locks.hold(store.detection_lock(deck.session)):
        for left, right in pending_spans(store, deck, start_us, end_us):
            _detect_span(store, deck, left, right)
            moments.mark_detected(store, deck.id, left, right)


def _detect_span(store: Store, deck: Deck, start_us: int, end_us: int) -> None:
    first = timeline.frame_at(store, deck, max(0, start_us - MARGIN_US))
    if not first:
        return
    until_us = min(end_us + MARGIN_US, deck.end_us)
    times = timeline.frame_times(store, first, until_us)
    decoder = Decoder(first.codec)
    frames = decoder.frames(first, partial(packets_from, store, first), reach=max(times) - first.number + 24)
    timed = ((frame, times[frame.pts]) for frame in frames if frame.pts in times)
    moments.discard_unfinished(store, deck.id, start_us, end_us)
    indexer = Indexer(store, deck.id, exact=False, only=(start_us, end_us))
    for picture, at_us in sampled_pictures(timed, Codec.from_json(first.codec)):
        indexer.see(picture, at_us)
    indexer.finish(until_us)
    if decoder.damaged:
        note_damage(store, first)


def _begun_between(detections: Detections, start_us: int, end_us: int) -> Detections:
    """The rest is a neighbouring stretch's to report, but for the scene in which this one opens."""
    return replace(
        detections,
        changes=[change for change in detections.changes if start_us <= change.at_us < end_us],
        moments=[
            moment
            for moment in detections.moments
            if moment.began_us < end_us and (moment.began_us >= start_us or moment.kind == "scene")
        ],
    )


def _ahead(pictures: Iterator[tuple[Picture, int]]) -> Iterator[tuple[Picture, int]]:
    """Decoding goes on in another thread while the detector works."""
    with ThreadPoolExecutor(1, "oriel decode") as pool:
        coming = deque(pool.submit(next, pictures, None) for _ in range(PICTURES_AHEAD))
        while ready := coming.popleft().result():
            coming.append(pool.submit(next, pictures, None))
            yield ready


def _sampled(frames: Iterable[Timed]) -> Iterator[Timed]:
    """Leaves out what the detector would skip, before it is turned, scaled or tone-mapped for nothing."""
    sampler: Sampler[av.VideoFrame] = Sampler()
    for frame, at_us in frames:
        yield from filter(None, (sampler.hold(frame, at_us), sampler.take_if_due(at_us)))
    if last := sampler.take():
        yield last
