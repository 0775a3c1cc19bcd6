"""A recorder's decks, which draw on sources or are pushed to, and their place in the live session."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from oriel.base.clock import stamp, to_us
from oriel.base.errors import OrielError
from oriel.capture.source import Grab
from oriel.capture.spec import SourceSpec
from oriel.record.compare import Comparer, FrameDiff, size_of
from oriel.record.privacy import Privacy
from oriel.record.source import FrameQueue, QueuedFrame, SourceSupervisor
from oriel.record.writer import DeckWriter
from oriel.settings import Settings
from oriel.store.audit import FOREVER_US
from oriel.store.maintenance.retention import SEGMENTS_IN_LIMIT
from oriel.store.segments import Provenance
from oriel.store.sessions import create_session, ensure_deck
from oriel.store.store import Store, storage_errors
from oriel.store.writers import Claim, live_writers, stale_after_seconds


class LiveSession:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._waiting: list[tuple[Claim, str, str]] = []
        self.session: int | None = None
        self.epoch_us = 0
        """The steady clock at session time 0."""

    def claim(self, name: str, source: str, fps: float | None) -> Claim:
        claim = Claim(self._store, name, source, fps)
        with self._lock:
            self._waiting.append((claim, name, source))
        return claim

    def deck(self, name: str, steady_us: int) -> int:
        """The deck's id, given when its first frame came. Decks take the order in which they were claimed."""
        with self._lock, self._store.index.transaction():
            session = self.session or self._join(steady_us)
            for claim, waiting_name, _ in self._waiting:
                ensure_deck(self._store, session, waiting_name)
                self._store.index.run("UPDATE writers SET session = ? WHERE id = ?", session, claim.id)
            deck = ensure_deck(self._store, session, name)
            self.session, self._waiting = session, []
            return deck

    def _join(self, steady_us: int) -> int:
        for writer in live_writers(self._store):
            if writer.session:
                self.epoch_us = self._store.index.value("SELECT origin_us FROM sessions WHERE id = ?", writer.session)
                return writer.session
        self.epoch_us = steady_us
        started_us = self._store.clock.wall_us() - (self._store.clock.steady_us() - steady_us)
        # A model reads this name, and has no use for the user's folders.
        sources = (Path(source).name if Path(source).is_absolute() else source for *_, source in self._waiting)
        name = ",".join(dict.fromkeys(sources))
        return create_session(self._store, name, "recorded", started_us, epoch_us=steady_us)


SEGMENT_BYTES = 32_000_000
WRITE_RETRY_SECONDS = 2


@dataclass(frozen=True)
class RecorderContext:
    """What a recorder's decks share."""

    store: Store
    live_session: LiveSession
    settings: Settings
    brief: bool
    pause_reason: Callable[[], str | None]
    """Why nothing may be recorded just now."""

    @property
    def segment_bytes(self) -> int:
        return min(SEGMENT_BYTES, self.settings.footage_limit // SEGMENTS_IN_LIMIT)


@dataclass(frozen=True)
class DeckStatus:
    name: str
    frames: int
    bytes: int
    dropped: int
    trouble: str | None
    unit: str = "frames"
    """What `frames` counts."""


class DeckRecorder:
    def __init__(self, context: RecorderContext, name: str, source: str, fps: float | None) -> None:
        self.context, self.name = context, name
        self.claim = context.live_session.claim(name, source, fps)
        self._stale_after_us = to_us(stale_after_seconds(fps)) if fps else None
        self._writer: DeckWriter | None = None
        self._lock = threading.RLock()

    @property
    def ended(self) -> bool:
        return False

    def status(self) -> DeckStatus:
        frames, size = (self._writer.frames, self._writer.bytes) if self._writer else (0, 0)
        return DeckStatus(self.name, frames, size, 0, self.context.pause_reason())

    def supervise(self, cut_us: int | None) -> None:
        if self._writer:
            self._writer.cut_us = cut_us

    def interrupt(self) -> None:
        with self._lock, storage_errors(self.context.store.home):
            if self._writer:
                self._writer.interrupt()

    def stop_sources(self) -> None:
        """Take in no more."""

    def close(self) -> None:
        try:
            self.interrupt()
        finally:
            self.claim.release()

    def _write(self, frame: QueuedFrame) -> None:
        store, live_session = self.context.store, self.context.live_session
        with self._lock, storage_errors(store.home):
            if not self._writer:
                deck = live_session.deck(self.name, frame.steady_us)
                self._writer = DeckWriter(
                    store,
                    deck,
                    self.claim.newest,
                    live_session.epoch_us,
                    self._stale_after_us,
                    self.context.segment_bytes,
                )
            self._writer.take(frame.diff, frame.steady_us - live_session.epoch_us, frame.provenance, frame.dropped)


class PushedDeck(DeckRecorder):
    def __init__(self, context: RecorderContext, name: str, source: str) -> None:
        super().__init__(context, name, source, fps=None)
        self.source = source
        self._comparer, self._privacy = Comparer(), Privacy.of(context.settings, name)
        self._provenance = Provenance(source, brief=context.brief)
        self._on_the_clock = False

    def supervise(self, cut_us: int | None) -> None:
        super().supervise(cut_us)
        # A full disk must not end the recording: the next round tries again, and a push reports any other fault.
        with self._lock, suppress(OrielError), storage_errors(self.context.store.home):
            if self._writer and (self.context.pause_reason() or self._writer.must_cut(FOREVER_US)):
                self._writer.interrupt()
            elif self._writer and self._on_the_clock:
                self._writer.settle(self.context.store.clock.steady_us() - self.context.live_session.epoch_us)

    def push(self, grab: Grab, at_us: int | None) -> None:
        with self._lock:
            if self.context.pause_reason():
                return
            steady_us, self._on_the_clock = self.context.store.clock.steady_us(), at_us is None
            if at_us is not None:
                if self._writer and at_us <= self._writer.seen_us:
                    last = stamp(self._writer.seen_us)
                    raise OrielError(f"A frame at {stamp(at_us)} is not after the last, at {last}. Push in order.")
                with storage_errors(self.context.store.home):
                    self.context.live_session.deck(self.name, steady_us - at_us)
                steady_us = self.context.live_session.epoch_us + at_us
            diff = self._comparer.compare(grab, self._privacy.hidden(size_of(grab.pixels), windows=[]))
            try:
                self._write(QueuedFrame(diff, steady_us, self._provenance))
            except OrielError:
                if self.context.store.spare_bytes() >= 0:  # Otherwise the disk has just filled, and recording pauses.
                    raise


class SourceDeck(DeckRecorder):
    def __init__(self, context: RecorderContext, name: str, specs: list[SourceSpec]) -> None:
        super().__init__(context, name, specs[0].label, context.settings.fps)
        self.supervisors = [
            SourceSupervisor(
                spec,
                context.settings.fps,
                context.store,
                Privacy.of(context.settings, name, spec.default_deck),
                self,
            )
            for spec in specs
        ]
        self._queue = FrameQueue()
        self._on_air: SourceSupervisor | None = None
        self._write_trouble: str | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._drain, name=f"oriel {name}", daemon=True)

    def start(self) -> None:
        self._thread.start()
        for supervisor in self.supervisors:
            supervisor.start()

    @property
    def ended(self) -> bool:
        return self.supervisors[0].ended

    @property
    def settled(self) -> bool:
        """It has stored a frame, or found that it cannot."""
        failed = all(
            (supervisor.trouble or supervisor.ended) and not supervisor.delivered for supervisor in self.supervisors
        )
        return bool(self.status().frames or failed or self._write_trouble or self.context.pause_reason())

    def status(self) -> DeckStatus:
        status = super().status()
        trouble = status.trouble or self._write_trouble or self.supervisors[0].trouble
        return replace(status, dropped=self._queue.dropped, trouble=trouble)

    def supervise(self, cut_us: int | None) -> None:
        if not self._thread.is_alive():
            raise OrielError(f"The encoder of deck {self.name} has failed. Start the recorder again.")
        super().supervise(cut_us)
        for supervisor in self.supervisors:
            supervisor.supervise()

    def stop_sources(self) -> None:
        for supervisor in self.supervisors:
            supervisor.stop()

    def close(self) -> None:
        self._closing.set()
        self.stop_sources()
        for supervisor in self.supervisors:
            supervisor.join()
        self._queue.close()
        if self._thread.is_alive():
            self._thread.join()
        super().close()

    def wants(self, supervisor: SourceSupervisor) -> bool:
        return not self.context.pause_reason() and all(
            better.trouble for better in self.supervisors[: self.supervisors.index(supervisor)]
        )

    def arrived(self, supervisor: SourceSupervisor, diff: FrameDiff, steady_us: int) -> None:
        self._on_air = supervisor
        provenance = Provenance(
            supervisor.spec.kind, fallback=supervisor is not self.supervisors[0], brief=self.context.brief
        )
        self._queue.put(QueuedFrame(diff, steady_us, provenance))

    def lost(self, supervisor: SourceSupervisor) -> None:
        if self._on_air is supervisor:
            self._on_air = None
            self._queue.put_break()

    def _drain(self) -> None:
        for frame in self._queue:
            try:
                if frame:
                    self._write(frame)
                    self._write_trouble = None
                else:
                    self.interrupt()
            except OrielError as error:
                self._write_trouble = str(error)
                self._closing.wait(WRITE_RETRY_SECONDS)
