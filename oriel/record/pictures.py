"""Decks of pictures, from a source or pushed. A frame is masked and compared, queued, and given to the writer."""

from contextlib import suppress
from dataclasses import replace

from oriel.base.clock import stamp, to_us
from oriel.base.errors import OrielError
from oriel.capture.backends import open_source
from oriel.capture.source import Grab, Source
from oriel.capture.spec import SourceSpec
from oriel.record.compare import Comparer, FrameDiff, size_of
from oriel.record.deck import DeckRecorder, DeckStatus, RecorderContext, SourceDeck
from oriel.record.privacy import Privacy
from oriel.record.source import Captured, CaptureQueue
from oriel.record.writer import DeckWriter
from oriel.store.audit import FOREVER_US
from oriel.store.maintenance.retention import SEGMENTS_IN_LIMIT
from oriel.store.segments import Provenance
from oriel.store.store import storage_errors
from oriel.store.writers import stale_after_seconds

QUEUE_BYTES = 50_000_000  # Eight screen frames at 1080p, or half a second of a camera's.
SEGMENT_BYTES = 32_000_000

Frame = Captured[FrameDiff]


class PictureDeck(SourceDeck[FrameDiff]):
    """A deck of screens, windows, cameras, streams or files."""

    def __init__(self, context: RecorderContext, name: str, specs: list[SourceSpec]) -> None:
        super().__init__(context, name, specs, context.settings.fps, FrameQueue())
        # It outlasts a reopening, since it remembers which windows are private.
        self._privacy = {spec: Privacy.of(context.settings, name, spec.default_deck) for spec in specs}
        self._output = PictureOutput(self, context.settings.fps)

    def status(self) -> DeckStatus:
        trouble = self.context.pause_reason() or self._write_trouble or self._supervisors[0].trouble
        return self._output.status(self._queue.dropped, trouble)

    def supervise(self, cut_us: int | None) -> None:
        if not self._is_writing():
            raise OrielError(f"The encoder of deck {self.name} has failed. Start the recorder again.")
        self._output.cut(cut_us)
        super().supervise(cut_us)

    def open(self, spec: SourceSpec) -> "FrameReader":
        source = open_source(spec, self.context.settings.fps, self.context.store.home)
        return FrameReader(source, self._privacy[spec], is_window=spec.kind == "window")

    def _write(self, item: Frame) -> None:
        self._output.write(item)

    def _interrupt(self) -> None:
        self._output.interrupt()


class FrameReader:
    """Reads an open source, blacks out what is private, and finds what has changed."""

    def __init__(self, source: Source, privacy: Privacy, *, is_window: bool) -> None:
        self._source, self._privacy, self._is_window = source, privacy, is_window
        self._comparer = Comparer()
        self._grab: Grab | None = None

    def advance(self) -> bool:
        self._grab = self._source.read()
        return self._grab is not None

    def current(self) -> FrameDiff:
        assert self._grab
        windows = self._source.windows()
        if windows is None and self._is_window:  # It shows only the window that the user picked.
            windows = []
        return self._comparer.compare(self._grab, self._privacy.hidden(size_of(self._grab.pixels), windows))

    def close(self) -> None:
        self._source.close()


class FrameQueue(CaptureQueue[FrameDiff]):
    """When it is full, the newest frame takes the place of the one before, so the footage always catches up."""

    def put(self, item: Frame) -> None:
        with self._changed:
            last = self._items[-1] if self._items else None
            if last and not last.content.damage.area and not item.content.damage.area:
                self._items.pop()
            elif last and item.content.damage.area and self._is_full():
                item = self._in_place_of_last_change(item)
            super().put(item)

    def _is_full(self) -> bool:
        pictures = [item.content.picture for item in self._items if item and item.content.damage.area]
        return len(pictures) > 1 and sum(plane.size for picture in pictures for plane in picture.planes) >= QUEUE_BYTES

    def _in_place_of_last_change(self, frame: Frame) -> Frame:
        while self._items and (last := self._items[-1]):
            self._items.pop()
            if last.content.damage.area:
                self.dropped += 1
                damage = last.content.damage.union(frame.content.damage).overlap(frame.content.picture.size.box)
                return replace(frame, content=replace(frame.content, damage=damage), dropped=last.dropped + 1)
        return frame


class PushedDeck(DeckRecorder):
    """A deck whose frames a program pushes. Each is written before the push returns, under the recorder's lock."""

    def __init__(self, context: RecorderContext, name: str, source: str) -> None:
        super().__init__(context, name, source, fps=None)
        self.source = source
        self._comparer, self._privacy = Comparer(), Privacy.of(context.settings, name)
        self._provenance = Provenance(source, brief=context.brief)
        self._output = PictureOutput(self, fps=None)
        self._real_time = False
        """Whether the last frame was timed by the clock, and not by the program."""

    def push(self, grab: Grab, at_us: int | None) -> None:
        if self.context.pause_reason():
            return
        store, live_session, writer = self.context.store, self.context.live_session, self._output.writer
        steady_us, self._real_time = store.clock.steady_us(), at_us is None
        if at_us is not None:
            if writer and at_us <= writer.seen_us:
                last = stamp(writer.seen_us)
                raise OrielError(f"A frame at {stamp(at_us)} is not after the last, at {last}. Push in order.")
            with storage_errors(store.home):
                live_session.deck(self.name, steady_us - at_us)
            steady_us = live_session.epoch_us + at_us
        diff = self._comparer.compare(grab, self._privacy.hidden(size_of(grab.pixels), windows=[]))
        try:
            self._output.write(Captured(diff, steady_us, self._provenance))
        except OrielError:
            if store.spare_bytes() >= 0:  # Otherwise the disk has just filled, and recording pauses.
                raise

    def status(self) -> DeckStatus:
        return self._output.status(0, self.context.pause_reason())

    def supervise(self, cut_us: int | None) -> None:
        self._output.cut(cut_us)
        store, writer = self.context.store, self._output.writer
        # A full disk must not end the recording: the next round tries again, and a push reports any other fault.
        with suppress(OrielError), storage_errors(store.home):
            if writer and (self.context.pause_reason() or writer.must_cut(FOREVER_US)):
                writer.interrupt()
            elif writer and self._real_time:
                writer.settle(store.clock.steady_us() - self.context.live_session.epoch_us)

    def _interrupt(self) -> None:
        self._output.interrupt()


class PictureOutput:
    """A deck's `DeckWriter`, made at the first frame: until then there may be no session to write to."""

    def __init__(self, deck: DeckRecorder, fps: float | None) -> None:
        self._context, self._name, self._newest = deck.context, deck.name, deck.claim.newest
        self._stale_after_us = to_us(stale_after_seconds(fps)) if fps else None
        self.writer: DeckWriter | None = None

    def write(self, frame: Frame) -> None:
        store, live_session = self._context.store, self._context.live_session
        with storage_errors(store.home):
            if not self.writer:
                deck = live_session.deck(self._name, frame.steady_us)
                segment_bytes = min(SEGMENT_BYTES, self._context.settings.footage_limit // SEGMENTS_IN_LIMIT)
                self.writer = DeckWriter(
                    store, deck, self._newest, live_session.epoch_us, self._stale_after_us, segment_bytes
                )
            self.writer.take(frame.content, frame.steady_us - live_session.epoch_us, frame.provenance, frame.dropped)

    def cut(self, cut_us: int | None) -> None:
        if self.writer:
            self.writer.cut_us = cut_us

    def interrupt(self) -> None:
        if self.writer:
            with storage_errors(self._context.store.home):
                self.writer.interrupt()

    def status(self, dropped: int, trouble: str | None) -> DeckStatus:
        frames, size = (self.writer.frames, self.writer.bytes) if self.writer else (0, 0)
        return DeckStatus(self._name, frames, size, dropped, trouble)
