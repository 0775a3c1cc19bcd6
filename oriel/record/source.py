"""Keeping one source open. Its health is judged by frames arriving: one that drops or stalls is opened again."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Protocol

from oriel.base.errors import OrielError
from oriel.capture.backends import open_source
from oriel.capture.source import Source, SourceDeclined
from oriel.capture.spec import SourceSpec
from oriel.record.compare import Comparer, FrameDiff, size_of
from oriel.record.privacy import Privacy
from oriel.store.segments import Provenance
from oriel.store.store import Store
from oriel.store.writers import stale_after_seconds

FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 0.25, 5.0
OPENING_SECONDS = 120  # The user may be answering a permission dialog.
STALL_PATIENCES = 2.5
MOST_STUCK_THREADS = 4  # A thread stuck in a driver cannot be ended, only left behind.

log = logging.getLogger(__name__)


class FrameSink(Protocol):
    def wants(self, supervisor: "SourceSupervisor") -> bool: ...
    def arrived(self, supervisor: "SourceSupervisor", diff: FrameDiff, steady_us: int) -> None: ...
    def lost(self, supervisor: "SourceSupervisor") -> None: ...


class SourceSupervisor:
    def __init__(self, spec: SourceSpec, fps: float, store: Store, privacy: Privacy, sink: FrameSink) -> None:
        self.spec = spec
        self.trouble: str | None = None
        """Why it is not delivering, once it has failed."""
        self.delivered = self.ended = False
        self._open: Callable[[], Source] = lambda: open_source(spec, fps, store.home)
        self._clock = store.clock
        self._stall_seconds = STALL_PATIENCES * stale_after_seconds(fps)
        self._privacy, self._sink = privacy, sink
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
        deadline = self._deadline
        if deadline and time.monotonic() > deadline:
            self._fail(f"{self.spec.label} has stopped delivering frames.")
            self._threads = [thread for thread in self._threads if thread.is_alive()]
            if len(self._threads) < MOST_STUCK_THREADS:
                self._retired.set()
                self.start()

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
                self._sink.lost(self)

    def _attempt(self, retired: threading.Event) -> str | None:
        self._deadline = time.monotonic() + OPENING_SECONDS
        try:
            with closing(self._open()) as source:
                self._relay(source, retired)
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

    def _relay(self, source: Source, retired: threading.Event) -> None:
        comparer = Comparer()
        while True:
            self._deadline = time.monotonic() + self._stall_seconds
            grab = source.read()
            steady_us = self._clock.steady_us()
            if retired.is_set():
                return
            if grab is None:
                self.ended = True
                return
            # Asked after the grab, so that nothing captured after a pause is kept.
            if self._sink.wants(self):
                # Where windows cannot be listed, a window source shows only the one that the user picked.
                windows = (source.windows() or []) if self.spec.kind == "window" else source.windows()
                diff = comparer.compare(grab, self._privacy.hidden(size_of(grab.pixels), windows))
                self.trouble, self.delivered, self._retry_seconds = None, True, FIRST_RETRY_SECONDS
                self._sink.arrived(self, diff, steady_us)
            elif self.spec.kind == "file":  # Opened again, it would start over.
                self._sink.lost(self)
            else:
                return

    def _fail(self, trouble: str) -> None:
        trouble = trouble.encode(errors="replace").decode()  # It is stored, and may name a file that is not UTF-8.
        if trouble != self.trouble:
            log.info("%s", trouble)
        self.trouble = trouble
        self._sink.lost(self)


ROOM_BYTES = 50_000_000  # Eight screen frames at 1080p, or half a second of a camera's.


@dataclass(frozen=True)
class QueuedFrame:
    diff: FrameDiff
    steady_us: int
    provenance: Provenance
    dropped: int = 0
    """How many changed frames were lost just before this one."""


class FrameQueue:
    """When it is full, the newest frame takes the place of the one before, so the footage always catches up."""

    def __init__(self) -> None:
        self._items: deque[QueuedFrame | None] = deque()
        self._changed = threading.Condition()
        self._closed = False
        self.dropped = 0

    def put(self, frame: QueuedFrame) -> None:
        with self._changed:
            last = self._items[-1] if self._items else None
            if last and not last.diff.damage.area and not frame.diff.damage.area:
                self._items.pop()
            elif last and frame.diff.damage.area and self._is_full():
                frame = self._in_place_of_last_change(frame)
            self._items.append(frame)
            self._changed.notify()

    def put_break(self) -> None:
        """The source has gone quiet: what was last seen is no longer current."""
        with self._changed:
            if not self._items or self._items[-1]:
                self._items.append(None)
                self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()

    def __iter__(self) -> "FrameQueue":
        return self

    def __next__(self) -> QueuedFrame | None:
        with self._changed:
            self._changed.wait_for(lambda: self._items or self._closed)
            if not self._items:
                raise StopIteration
            return self._items.popleft()

    def _is_full(self) -> bool:
        pictures = [item.diff.picture for item in self._items if item and item.diff.damage.area]
        return len(pictures) > 1 and sum(plane.size for picture in pictures for plane in picture.planes) >= ROOM_BYTES

    def _in_place_of_last_change(self, frame: QueuedFrame) -> QueuedFrame:
        while self._items and (last := self._items[-1]):
            self._items.pop()
            if last.diff.damage.area:
                self.dropped += 1
                damage = last.diff.damage.union(frame.diff.damage).overlap(frame.diff.picture.size.box)
                return replace(frame, diff=replace(frame.diff, damage=damage), dropped=last.dropped + 1)
        return frame
