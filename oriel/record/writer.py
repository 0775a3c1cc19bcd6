"""One deck's way into the store: encode, index, share and watch each changed frame, and note the time on the rest."""

from collections.abc import Iterator
from contextlib import contextmanager

from oriel.base import clock
from oriel.base.clock import SECOND_US
from oriel.change.detector import ChangeDetector
from oriel.change.moment import Change, Detections
from oriel.picture.planes import Picture
from oriel.record.compare import FrameDiff
from oriel.store.moments import MomentWriter
from oriel.store.segments import Encoder, Provenance, SegmentWriter, encodable
from oriel.store.store import Store
from oriel.store.writers import NewestFrame

EXTEND_US = SECOND_US // 2  # A kill may lose 1 s.
SYNC_US = 2 * SECOND_US  # A power cut may lose 5 s.
SEGMENT_US = 300 * SECOND_US
CLOCK_STEP_US = SECOND_US // 2
TILES_US = 300 * SECOND_US  # The longest replay, what it names before its window, and a margin.


class DeckWriter:
    """Used by one thread at a time. Times are session times, and only rise."""

    def __init__(
        self,
        store: Store,
        deck: int,
        newest: NewestFrame,
        epoch_us: int,
        stale_after_us: int | None,
        segment_bytes: int,
    ) -> None:
        self._store, self._deck, self._newest = store, deck, newest
        self._epoch_us, self._stale_after_us, self._segment_bytes = epoch_us, stale_after_us, segment_bytes
        self._run: _OpenSegment | None = None
        self.frames = self.bytes = 0
        self.cut_us: int | None = None
        """Nothing from this time or before may stay in an open segment, or in the tracker's memory."""
        known_us = store.index.value("SELECT max(end_us) FROM segments WHERE deck = ?", deck)
        self.seen_us: int = -1000 if known_us is None else known_us

    def take(self, diff: FrameDiff, at_us: int, provenance: Provenance, dropped: int = 0) -> None:
        at_us = max(clock.whole_ms(at_us), self.seen_us + 1000)
        if self._stale_after_us is not None and at_us - self.seen_us > self._stale_after_us:
            self.interrupt()
        elif self._run and (self._run.segment.provenance != provenance or self.must_cut(at_us)):
            self.interrupt(at_us)
        with self._abandoned_on_failure():
            if dropped:
                self._store.index.insert("drops", deck=self._deck, at_us=at_us, frames=dropped)
            if self._run and not diff.damage.area and not self._segment_is_due(self._run.segment, at_us):
                self._confirm(self._run, at_us)
            else:
                self._store_frame(diff, at_us, provenance)
        self.seen_us = at_us

    def must_cut(self, at_us: int) -> bool:
        return bool(self._run and self.cut_us is not None and self._run.began_us <= self.cut_us < at_us)

    def settle(self, at_us: int) -> None:
        """Report what has come to rest, on a deck that has no frames while its picture is still."""
        if self._run:
            self._run.moments.keep(self._run.tracker.idle(at_us))

    def interrupt(self, end_us: int = 0) -> None:
        """End the footage when it was last seen, or at `end_us` if that is later."""
        if run := self._run:
            self.seen_us = max(self.seen_us, end_us)
            with self._abandoned_on_failure():
                self._newest.clear()
                run.moments.keep(run.tracker.finish(self.seen_us))
                run.segment.close(self.seen_us, run.encoder.ending())
            self._run = None

    @contextmanager
    def _abandoned_on_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            if self._run:
                self._run.segment.abandon()
            self._run = None
            self._newest.clear()
            raise

    def _store_frame(self, diff: FrameDiff, at_us: int, provenance: Provenance) -> None:
        picture = encodable(diff.picture)
        run = self._run
        damage = diff.damage if run else None
        if not run:
            moments = MomentWriter(self._store, self._deck)
            run = self._run = _OpenSegment(self._new_segment(picture, at_us, provenance), picture, diff.exact, moments)
        elif not run.encoder.accepts(picture) or self._segment_is_due(run.segment, at_us):
            run.segment.close(at_us, run.encoder.ending())
            run.segment = self._new_segment(picture, at_us, provenance)
            run.encoder = run.encoder if run.encoder.accepts(picture) else Encoder(picture)
        opening = not run.segment.bytes
        rows = slice(None) if opening or picture.subsampled else diff.damage.slices[0]
        packet = run.encoder.encode(picture, rows, keyframe=opening, payload=diff.payload)
        self.bytes += packet.size
        run.segment.append(packet, at_us)
        self._newest.publish(run.segment.id, at_us, picture, rows)
        if diff.payload:  # The picture is only a chart of it, with no moments to find or text to read.
            run.moments.keep(Detections([Change(at_us, "scene", picture.size.box)]))
        else:
            run.moments.keep(run.tracker.see(diff.picture, at_us, damage))
        run.extended_us = at_us
        self.frames += 1
        self._secure(run, at_us)

    def _confirm(self, run: "_OpenSegment", at_us: int) -> None:
        self._newest.confirm(at_us)
        run.moments.keep(run.tracker.idle(at_us))
        self._secure(run, at_us)

    def _secure(self, run: "_OpenSegment", at_us: int) -> None:
        if at_us - run.synced_us >= SYNC_US:
            run.moments.drop_tiles(before_us=at_us - TILES_US)
            run.segment.sync(at_us)
            run.synced_us = run.extended_us = at_us
        elif at_us - run.extended_us >= EXTEND_US:
            run.segment.extend(at_us)
            run.extended_us = at_us

    def _new_segment(self, picture: Picture, at_us: int, provenance: Provenance) -> SegmentWriter:
        return SegmentWriter(self._store, self._deck, at_us, self._wall_us(at_us), picture.size, provenance)

    def _segment_is_due(self, segment: SegmentWriter, at_us: int) -> bool:
        stepped = abs(self._wall_us(segment.start_us) - segment.wall_us) > CLOCK_STEP_US
        return stepped or at_us - segment.start_us >= SEGMENT_US or segment.bytes >= self._segment_bytes

    def _wall_us(self, at_us: int) -> int:
        return self._store.clock.wall_us() - self._store.clock.steady_us() + self._epoch_us + at_us


class _OpenSegment:
    """Unbroken footage, which may span segments."""

    def __init__(self, segment: SegmentWriter, like: Picture, exact: bool, moments: MomentWriter) -> None:
        self.segment, self.moments = segment, moments
        self.encoder = Encoder(like)
        self.tracker = ChangeDetector(exact)
        self.began_us = self.extended_us = self.synced_us = segment.start_us
