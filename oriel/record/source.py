"""Keeping a source open, whether it gives pictures or sound, and queueing what it gives for its deck's writer.

A source's health is judged by what arrives: one that drops or stalls is opened again.
"""

import logging
import threading
import time
from collections import deque
from contextlib import closing
from dataclasses import dataclass
from typing import Generic, Protocol, Self, TypeVar

from oriel.base.clock import Clock
from oriel.base.errors import OrielError
from oriel.capture.source import SourceDeclined
from oriel.capture.spec import SourceSpec
from oriel.store.segments import Provenance
from oriel.store.writers import stale_after_seconds

FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 0.25, 5.0
OPENING_SECONDS = 120  # The user may be answering a permission dialog.
STALL_FACTOR = 2.5  # Times the silence after which a source counts as stale.
MOST_STUCK_THREADS = 4  # A thread stuck in a driver cannot be ended, only left behind.

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)

log = logging.getLogger(__name__)


class Reader(Protocol[T_co]):
    """An open source, as its supervisor reads it. One thread opens, reads and closes it."""

    def advance(self) -> bool:
        """Block until there is more, and say whether there is: a file ends."""

    def current(self) -> T_co:
        """What has just come, made ready to record. It is asked for only if it is wanted."""

    def revised(self) -> T_co | None:
        """The last of `current` once more, if the user has since hidden part of it. Another thread calls this."""

    def close(self) -> None: ...


class Sink(Protocol[T]):
    """What a supervisor needs of its deck."""

    def open(self, spec: SourceSpec) -> Reader[T]: ...
    def wants(self, supervisor: "SourceSupervisor[T]") -> bool: ...
    def admits(self, content: T) -> bool: ...
    def arrived(self, supervisor: "SourceSupervisor[T]", content: T, steady_us: int) -> None: ...
    def lost(self, supervisor: "SourceSupervisor[T]") -> None: ...


class SourceSupervisor(Generic[T]):
    """Reads one source on a thread for as long as its deck wants it, and opens it again when it fails."""

    def __init__(self, spec: SourceSpec, fps: float | None, clock: Clock, sink: Sink[T]) -> None:
        self.spec = spec
        self.trouble: str | None = None
        """Why it is not delivering, once it has failed."""
        self.delivered = self.ended = False
        self._stale_seconds = stale_after_seconds(fps)
        self._delivering = threading.Lock()
        self._last: tuple[Reader[T], float] | None = None
        """The reader whose content is the deck's newest, and until when that counts as current."""
        self._clock, self._sink = clock, sink
        self._threads: list[threading.Thread] = []
        self._retired = threading.Event()
        self._deadline: float | None = None
        self._retry_seconds = FIRST_RETRY_SECONDS

    def start(self) -> None:
        self._retired, self._deadline = threading.Event(), None
        thread = threading.Thread(target=self._run, args=[self._retired], name=f"oriel {self.spec.kind}", daemon=True)
        self._threads.append(thread)
        thread.start()

    def supervise(self) -> None:
        """The watchdog: a thread that is stuck in a read is retired, and a new one opens the source."""
        deadline = self._deadline
        if deadline and time.monotonic() > deadline:
            missing = "sound" if self.spec.kind == "mic" else "frames"
            self._fail(f"{self.spec.label} has stopped delivering {missing}.")
            self._threads = [thread for thread in self._threads if thread.is_alive()]
            if len(self._threads) < MOST_STUCK_THREADS:
                self._retired.set()
                self.start()
        elif self._delivering.acquire(blocking=False):
            try:
                self._revise()
            finally:
                self._delivering.release()

    def stop(self) -> None:
        self._retired.set()

    def join(self) -> None:
        for thread in self._threads[-1:]:
            thread.join(timeout=1.5)

    def _run(self, retired: threading.Event) -> None:
        while not retired.is_set() and not self.ended:
            if not self._sink.wants(self):
                retired.wait(0.05)
                continue
            trouble = self._attempt(retired)
            if retired.is_set():
                return
            self._deadline = None
            if trouble:
                self._fail(trouble)
                retired.wait(self._retry_seconds)
                self._retry_seconds = min(2 * self._retry_seconds, LAST_RETRY_SECONDS)
            else:
                self._lose()

    def _attempt(self, retired: threading.Event) -> str | None:
        self._deadline = time.monotonic() + OPENING_SECONDS
        try:
            with closing(self._sink.open(self.spec)) as reader:
                self._relay(reader, retired)
        except SourceDeclined as error:
            self._deadline = None
            self._fail(str(error))
            retired.set()
        except OrielError as error:
            return str(error)
        except Exception as error:  # noqa: BLE001  One broken back end must not end the other decks.
            # Its own words may hold a stream's password.
            return f"{self.spec.label} failed unexpectedly ({type(error).__name__})."
        return None

    def _relay(self, reader: Reader[T], retired: threading.Event) -> None:
        while True:
            self._deadline = time.monotonic() + STALL_FACTOR * self._stale_seconds
            more = reader.advance()
            steady_us = self._clock.steady_us()
            if retired.is_set():
                return
            if not more:
                self.ended = True
                return
            # Asked after the read, so that nothing captured after a pause or a lock is kept.
            if not (self._sink.wants(self) and self._deliver(reader, steady_us)):
                if self.spec.kind != "file":  # Opened again, it would start over.
                    return
                self._lose()

    def _deliver(self, reader: Reader[T], steady_us: int) -> bool:
        with self._delivering:
            if not self._sink.admits(content := reader.current()):
                return False
            self.trouble, self.delivered, self._retry_seconds = None, True, FIRST_RETRY_SECONDS
            self._last = reader, time.monotonic() + self._stale_seconds
            self._sink.arrived(self, content, steady_us)
            return True

    def _revise(self) -> None:
        """A new mask does not wait for a slow source's next frame."""
        last = self._last
        if last and time.monotonic() < last[1] and self._sink.wants(self) and (content := last[0].revised()):
            self._sink.arrived(self, content, self._clock.steady_us())

    def _lose(self) -> None:
        self._last = None
        self._sink.lost(self)

    def _fail(self, trouble: str) -> None:
        trouble = trouble.encode(errors="replace").decode()  # It is stored, and may name a file that is not UTF-8.
        if trouble != self.trouble:
            log.info("%s", trouble)
        self.trouble = trouble
        self._lose()


@dataclass(frozen=True)
class Captured(Generic[T]):
    """A frame or a piece of sound, with when and where it came from."""

    content: T
    steady_us: int
    provenance: Provenance
    dropped: int = 0
    """How many changed frames were lost just before this one."""


class CaptureQueue(Generic[T]):
    """What waits for a deck's writer. None is a break. Each kind of deck bounds its queue in its own way."""

    def __init__(self) -> None:
        self._items: deque[Captured[T] | None] = deque()
        self._changed = threading.Condition()
        self._closed = False
        self.dropped = 0

    def accepts_more(self) -> bool:
        """While it does not, the deck's sources are closed."""
        return True

    def put(self, item: Captured[T]) -> None:
        with self._changed:
            self._items.append(item)
            self._changed.notify()

    def put_break(self) -> None:
        """The source has gone quiet: what was last captured is no longer current."""
        with self._changed:
            if not self._items or self._items[-1]:
                self._items.append(None)
                self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Captured[T] | None:
        with self._changed:
            self._changed.wait_for(lambda: self._items or self._closed)
            if not self._items:
                raise StopIteration
            return self._items.popleft()
