"""What every deck of a recorder does: join the live session, and write what the best of its sources gives.

What is particular to pictures is in `pictures.py`, and to sound in `mic.py`.
"""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from oriel.base.errors import OrielError
from oriel.capture.spec import SourceSpec
from oriel.record.guard import Guard
from oriel.record.source import Captured, CaptureQueue, Reader, SourceSupervisor
from oriel.settings import Settings
from oriel.store.segments import Provenance
from oriel.store.sessions import create_session, ensure_deck, session_epoch_us, session_exists
from oriel.store.store import Store
from oriel.store.writers import Claim, live_session_id, live_writers

WRITE_RETRY_SECONDS = 2

T = TypeVar("T")


class LiveSession:
    """The session that a recorder writes to: the live one at its first frame, else `interrupted`, else a new one."""

    def __init__(self, store: Store, interrupted: int | None = None) -> None:
        self._store, self._interrupted = store, interrupted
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
        with self._lock, self._store.transaction():
            session = self.session or self._join(steady_us)
            for claim, waiting_name, _ in self._waiting:
                ensure_deck(self._store, session, waiting_name)
                claim.join(session)
            deck = ensure_deck(self._store, session, name)
            self.session, self._waiting = session, []
            return deck

    def _join(self, steady_us: int) -> int:
        session = live_session_id(live_writers(self._store)) or self._interrupted
        if session and session_exists(self._store, session):
            self.epoch_us = session_epoch_us(self._store, session)
            return session
        self.epoch_us = steady_us
        started_us = self._store.clock.wall_us() - (self._store.clock.steady_us() - steady_us)
        # A model reads this name, and has no use for the user's folders.
        sources = (Path(source).name if Path(source).is_absolute() else source for *_, source in self._waiting)
        name = ",".join(dict.fromkeys(sources))
        return create_session(self._store, name, "recorded", started_us, epoch_us=steady_us)


@dataclass(frozen=True)
class RecorderContext:
    """What a recorder's decks share."""

    store: Store
    live_session: LiveSession
    settings: Settings
    """As they were at the start. The guard has those that apply at once."""
    guard: Guard
    brief: bool
    pause_reason: Callable[[], str | None]
    """Why nothing may be recorded just now."""


@dataclass(frozen=True)
class DeckStatus:
    """How much a deck has recorded, and what is wrong with it."""

    name: str
    frames: int
    bytes: int
    dropped: int
    trouble: str | None
    unit: str = "frames"
    """What `frames` counts."""


class DeckRecorder(ABC):
    """One deck of a recorder, whose name it claims until it is closed."""

    def __init__(self, context: RecorderContext, name: str, source: str, fps: float | None) -> None:
        self.context, self.name = context, name
        self.claim = context.live_session.claim(name, source, fps)

    @property
    def ended(self) -> bool:
        return False

    @abstractmethod
    def status(self) -> DeckStatus: ...

    @abstractmethod
    def supervise(self, cut_us: int | None) -> None:
        """Called a few times a second. Nothing from `cut_us` or before may stay in an open segment."""

    def stop_sources(self) -> None:  # noqa: B027  A pushed deck has none.
        """Take in no more."""

    def close(self) -> None:
        try:
            self._interrupt()
        finally:
            self.claim.release()

    @abstractmethod
    def _interrupt(self) -> None:
        """End the open segment, so that a gap follows."""


class SourceDeck(DeckRecorder, Generic[T]):
    """A deck that records the first of its sources that works. Each has a thread, and one more thread writes."""

    def __init__(
        self, context: RecorderContext, name: str, specs: list[SourceSpec], fps: float | None, queue: CaptureQueue[T]
    ) -> None:
        super().__init__(context, name, specs[0].label, fps)
        self._supervisors = [SourceSupervisor[T](spec, fps, context.store.clock, self) for spec in specs]
        self._active: SourceSupervisor[T] | None = None
        self._queue = queue
        self._write_trouble: str | None = None
        self._closing = threading.Event()
        self._writer_thread = threading.Thread(target=self._drain, name=f"oriel {name}", daemon=True)

    def start(self) -> None:
        self._writer_thread.start()
        for supervisor in self._supervisors:
            supervisor.start()

    @property
    def ended(self) -> bool:
        return self._supervisors[0].ended

    @property
    def settled(self) -> bool:
        """It has stored something, or found that it cannot."""
        failed = all((each.trouble or each.ended) and not each.delivered for each in self._supervisors)
        return bool(self.status().frames or failed or self._write_trouble or self.context.pause_reason())

    def supervise(self, cut_us: int | None) -> None:
        for supervisor in self._supervisors:
            supervisor.supervise()

    def stop_sources(self) -> None:
        for supervisor in self._supervisors:
            supervisor.stop()

    def close(self) -> None:
        """What is queued is written first."""
        self._closing.set()
        self.stop_sources()
        for supervisor in self._supervisors:
            supervisor.join()
        self._queue.close()
        if self._is_writing():
            self._writer_thread.join()
        super().close()

    # The next five are the supervisors' `Sink`, and run on their threads.

    @abstractmethod
    def open(self, spec: SourceSpec) -> Reader[T]: ...

    def wants(self, supervisor: SourceSupervisor[T]) -> bool:
        better = self._supervisors[: self._supervisors.index(supervisor)]
        return not self.context.pause_reason() and self._queue.accepts_more() and all(each.trouble for each in better)

    def admits(self, content: T) -> bool:
        return not self.context.guard.lock.check()

    def arrived(self, supervisor: SourceSupervisor[T], content: T, steady_us: int) -> None:
        self._active = supervisor
        fallback = supervisor is not self._supervisors[0]
        self._queue.put(Captured(content, steady_us, Provenance(supervisor.spec.kind, fallback, self.context.brief)))

    def lost(self, supervisor: SourceSupervisor[T]) -> None:
        if self._active is supervisor:
            self._active = None
            self._queue.put_break()

    def _drain(self) -> None:
        for item in self._queue:
            try:
                if item:
                    self._write(item)
                    self._write_trouble = None
                else:
                    self._interrupt()
            except OrielError as error:  # The disk may have space again soon.
                self._write_trouble = str(error)
                self._closing.wait(WRITE_RETRY_SECONDS)

    @abstractmethod
    def _write(self, item: Captured[T]) -> None: ...

    def _is_writing(self) -> bool:
        return self._writer_thread.is_alive()
