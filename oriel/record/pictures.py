"""Decks of pictures, from a source or pushed. A frame is masked and compared, queued, and given to the writer."""

from contextlib import suppress
from dataclasses import replace

from oriel.base.clock import stamp, to_us
from oriel.base.errors import OrielError
from oriel.capture.backends import open_source
from oriel.capture.desktop import WindowChoice
from oriel.capture.source import Grab, Source
from oriel.capture.spec import SourceSpec
from oriel.change.damage import gathered
from oriel.record.compare import FrameDiff
from oriel.record.deck import DeckRecorder, DeckStatus, RecorderContext, SourceDeck
from oriel.record.masking import Masker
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
        self._choices = {spec: WindowChoice() for spec in specs}
        self._maskers = {spec: Masker(context.guard.file, name, spec.default_deck) for spec in specs}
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
        guard = self.context.guard
        source = open_source(spec, self.context.settings.fps, guard.file.home, self._choices[spec], guard)
        guard.lock.reconnect()
        return FrameReader(source, self._maskers[spec], is_window=spec.kind == "window")

    def admits(self, content: FrameDiff) -> bool:
        is_still = not (content.damage or (content.desktop and content.desktop.clicks))
        return is_still or super().admits(content)  # So a still screen costs no more.

    def _write(self, item: Frame) -> None:
        self._output.write(item)

    def _interrupt(self) -> None:
        self._output.interrupt()


class FrameReader:
    """Reads an open source, blacks out what is private, and finds what has changed."""

    def __init__(self, source: Source, masker: Masker, *, is_window: bool) -> None:
        self._source, self._masker, self._is_window = source, masker, is_window
        masker.restart()
        self._grab: Grab | None = None

    def advance(self) -> bool:
        self._grab = self._source.read()
        return self._grab is not None

    def current(self) -> FrameDiff:
        assert self._grab
        windows = self._source.windows()
        if windows is None and self._is_window:  # It shows only the window that the user picked.
            windows = []
        return self._masker.compare(self._grab, windows)

    def revised(self) -> FrameDiff | None:
        return self._masker.revised()

    def close(self) -> None:
        self._source.close()


class FrameQueue(CaptureQueue[FrameDiff]):
    """When it is full, the newest frame takes the place of the one before, so the footage always catches up."""

    def put(self, item: Frame) -> None:
        with self._changed:
            last = self._items[-1] if self._items else None
            if last and not last.content.damage and not item.content.damage:
                self._items.pop()
                item = _with_clicks_of(last, item)
            elif last and item.content.damage and self._is_full():
                item = self._in_place_of_last_change(item)
            super().put(item)

    def _is_full(self) -> bool:
        pictures = [item.content.picture for item in self._items if item and item.content.damage]
        return len(pictures) > 1 and sum(plane.size for picture in pictures for plane in picture.planes) >= QUEUE_BYTES

    def _in_place_of_last_change(self, frame: Frame) -> Frame:
        while self._items and (last := self._items[-1]):
            self._items.pop()
            frame = _with_clicks_of(last, frame)
            if last.content.damage:
                self.dropped += 1
                whole = frame.content.picture.size.box
                damage = gathered(box.overlap(whole) for box in (*last.content.damage, *frame.content.damage))
                return replace(frame, content=replace(frame.content, damage=damage), dropped=last.dropped + 1)
        return frame


def _with_clicks_of(earlier: Frame, frame: Frame) -> Frame:
    before, now = earlier.content.desktop, frame.content.desktop
    if not (before and before.clicks and now):
        return frame
    return replace(frame, content=replace(frame.content, desktop=now._replace(clicks=before.clicks + now.clicks)))


class PushedDeck(DeckRecorder):
    """A deck whose frames a program pushes. Each is written before the push returns, under the recorder's lock."""

    def __init__(self, context: RecorderContext, name: str, source: str) -> None:
        super().__init__(context, name, source, fps=None)
        self.source = source
        self._masker = Masker(context.guard.file, name)
        self._provenance = Provenance(source, brief=context.brief)
        self._output = PictureOutput(self, fps=None)
        self._real_time = False
        """Whether the last frame was timed by the clock, and not by the program."""
        self._showing = False
        """Whether the last frame is still current. One that was forgotten must not be written again."""

    def push(self, grab: Grab, at_us: int | None) -> None:
        if self.context.guard.lock.check() or self.context.pause_reason():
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
        try:
            self._output.write(Captured(self._masker.compare(grab, windows=[]), steady_us, self._provenance))
            self._showing = True
        except OrielError:
            # Recording pauses if the disk has just filled, or a new mask does not fit.
            if store.spare_bytes() >= 0 and not self.context.pause_reason():
                raise

    def status(self) -> DeckStatus:
        return self._output.status(0, self.context.pause_reason())

    def supervise(self, cut_us: int | None) -> None:
        self._output.cut(cut_us)
        store, writer = self.context.store, self._output.writer
        # A full disk must not end the recording: the next round tries again, and a push reports any other fault.
        with suppress(OrielError), storage_errors(store.home):
            epoch_us = self.context.live_session.epoch_us
            if writer and (self.context.pause_reason() or writer.must_cut(FOREVER_US)):
                self._showing = False
                writer.interrupt()
            elif writer and self._showing and (diff := self._masker.revised()):
                steady_us = store.clock.steady_us() if self._real_time else epoch_us + writer.seen_us
                self._output.write(Captured(diff, steady_us, self._provenance))
            elif writer and self._real_time:
                writer.settle(store.clock.steady_us() - epoch_us)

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
                self.writer = DeckWriter(store, deck, self._newest, live_session.epoch_us, self._stale_after_us)
            limit = self._context.guard.file.settings.footage_limit
            self.writer.segment_bytes = min(SEGMENT_BYTES, limit // SEGMENTS_IN_LIMIT)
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
