"""One deck's way into the store: encode, index, share and examine each changed frame; note the time on the rest."""

from collections.abc import Iterator
from contextlib import contextmanager

from oriel.base import clock
from oriel.base.clock import SECOND_US
from oriel.ingest.indexer import Indexer
from oriel.picture.planes import Picture
from oriel.record.compare import FrameDiff
from oriel.store import timeline
from oriel.store.encoder import Encoder, encodable
from oriel.store.newest import NewestFrame
from oriel.store.segment_file import SegmentWriter
from oriel.store.segments import Provenance
from oriel.store.store import Store

EXTEND_US = SECOND_US // 3  # A kill may lose 1 s, and a still screen is read only every 0.4 s.
SYNC_US = 2 * SECOND_US  # A power cut may lose 5 s.
SEGMENT_US = 300 * SECOND_US
CLOCK_STEP_US = SECOND_US // 2


class _OpenSegment:
    """The segment being written, with the encoder and the indexer, which carry on into the next if there is no gap."""

    def __init__(self, segment: SegmentWriter, like: Picture, indexer: Indexer) -> None:
        self.segment, self.indexer = segment, indexer
        self.encoder = Encoder(like)
        self.began_us = self.extended_us = self.synced_us = segment.start_us


class DeckWriter:
    """Stores one deck's frames, for one thread at a time. Times are session times, and only rise."""

    def __init__(self, store: Store, deck: int, newest: NewestFrame, epoch_us: int, stale_after_us: int | None) -> None:
        self._store, self._deck, self._newest = store, deck, newest
        self._epoch_us, self._stale_after_us = epoch_us, stale_after_us
        self.segment_bytes = 0
        """The size at which a segment is full. Set it before each frame, as the limit may be edited."""
        self._open: _OpenSegment | None = None
        self.frames = self.bytes = 0
        self.cut_us: int | None = None
        """Nothing from this time or before may stay in an open segment, or in the indexer's memory."""
        known_us = timeline.footage_end_us(store, deck)
        self.seen_us: int = -1000 if known_us is None else known_us

    def take(self, diff: FrameDiff, at_us: int, provenance: Provenance, dropped: int = 0) -> None:
        at_us = max(clock.whole_ms(at_us), self.seen_us + 1000)
        if self._stale_after_us is not None and at_us - self.seen_us > self._stale_after_us:
            self.interrupt()
        elif self._open and (self._open.segment.provenance != provenance or self.must_cut(at_us)):
            self.interrupt(at_us)
        with self._abandoned_on_failure():
            if dropped:
                timeline.note_dropped(self._store, self._deck, at_us, dropped)
            if self._open and not diff.damage and not self._segment_is_due(self._open.segment, at_us):
                self._note_desktop(self._open, diff, at_us)
                self._confirm(self._open, at_us)
            else:
                self._store_frame(diff, at_us, provenance)
        self.seen_us = at_us

    def must_cut(self, at_us: int) -> bool:
        return bool(self._open and self.cut_us is not None and self._open.began_us <= self.cut_us < at_us)

    def settle(self, at_us: int) -> None:
        """Report what has come to rest, on a deck that has no frames while its picture is still."""
        if self._open:
            self._open.indexer.idle(at_us)

    def interrupt(self, end_us: int = 0) -> None:
        """End the footage when it was last seen, or at `end_us` if that is later."""
        if current := self._open:
            self.seen_us = max(self.seen_us, end_us)
            with self._abandoned_on_failure():
                self._newest.clear()
                current.indexer.finish(self.seen_us)
                current.segment.close(self.seen_us, current.encoder.ending())
            self._open = None

    @contextmanager
    def _abandoned_on_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            if self._open:
                self._open.segment.abandon()
            self._open = None
            self._newest.clear()
            raise

    def _store_frame(self, diff: FrameDiff, at_us: int, provenance: Provenance) -> None:
        picture = encodable(diff.picture)
        current = self._open
        damage = diff.damage if current else None
        if not current:
            indexer = Indexer(self._store, self._deck, exact=diff.exact)
            current = self._open = _OpenSegment(self._new_segment(picture, at_us, provenance), picture, indexer)
        elif not current.encoder.accepts(picture) or self._segment_is_due(current.segment, at_us):
            current.segment.close(at_us, current.encoder.ending())
            current.segment = self._new_segment(picture, at_us, provenance)
            current.encoder = current.encoder if current.encoder.accepts(picture) else Encoder(picture)
        opening = not current.segment.bytes
        known = diff.damage if diff.exact and not opening else None
        packet = current.encoder.encode(picture, at_us, known, keyframe=opening, payload=diff.payload)
        self.bytes += packet.size
        self._note_desktop(current, diff, at_us)  # First, so that no reader finds the frame without it.
        current.segment.append(packet, at_us)
        self._newest.publish(current.segment.id, at_us, picture, known)
        if not diff.payload:
            current.indexer.see(diff.picture, at_us, damage)
        elif damage is None or damage:  # A new segment is no change in a world.
            current.indexer.see_chart(picture, at_us)
        current.extended_us = at_us
        self.frames += 1
        self._secure(current, at_us)

    def _note_desktop(self, current: _OpenSegment, diff: FrameDiff, at_us: int) -> None:
        if diff.desktop:
            current.segment.desktop.note(diff.desktop, at_us, self._epoch_us)

    def _confirm(self, current: _OpenSegment, at_us: int) -> None:
        self._newest.confirm(at_us)
        current.indexer.idle(at_us)
        self._secure(current, at_us)

    def _secure(self, current: _OpenSegment, at_us: int) -> None:
        if at_us - current.synced_us >= SYNC_US:
            current.segment.sync(at_us)
            current.synced_us = current.extended_us = at_us
        elif at_us - current.extended_us >= EXTEND_US:
            current.segment.extend(at_us)
            current.extended_us = at_us

    def _new_segment(self, picture: Picture, at_us: int, provenance: Provenance) -> SegmentWriter:
        return SegmentWriter(self._store, self._deck, at_us, self._wall_us(at_us), picture.size, provenance)

    def _segment_is_due(self, segment: SegmentWriter, at_us: int) -> bool:
        stepped = abs(self._wall_us(segment.start_us) - segment.wall_us) > CLOCK_STEP_US
        is_full = segment.bytes + segment.desktop.bytes >= self.segment_bytes
        return stepped or is_full or at_us - segment.start_us >= SEGMENT_US

    def _wall_us(self, at_us: int) -> int:
        return self._store.clock.wall_us() - self._store.clock.steady_us() + self._epoch_us + at_us
