"""`Recorder`, which records sources and pushed frames into the live session, with its disk quota and OCR process."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

import cv2
import numpy as np
from numpy.typing import ArrayLike

from oriel.base.clock import SYSTEM_CLOCK, Clock, to_us
from oriel.base.errors import OrielError
from oriel.base.extras import how_to_add
from oriel.base.geometry import Size
from oriel.base.home import find_home
from oriel.base.memory import release_freed_memory
from oriel.capture.source import Grab
from oriel.capture.spec import SourceSpec, check_deck_name, plan_decks
from oriel.ingest.opening import RETENTION_SECONDS, enforce_retention, open_store
from oriel.picture.planes import Pixels
from oriel.recognize import ocr
from oriel.record.deck import DeckRecorder, DeckStatus, LiveSession, RecorderContext
from oriel.record.guard import Guard
from oriel.record.mic import MicDeck
from oriel.record.pictures import PictureDeck, PushedDeck
from oriel.record.privacy import check_masks
from oriel.record.settings_file import SettingsFile
from oriel.settings import Settings
from oriel.store import flags
from oriel.store.maintenance.retention import SEGMENTS_IN_LIMIT
from oriel.store.store import Store, ignoring_failed_writes, storage_errors
from oriel.store.writers import DISK_FULL, PAUSED

if TYPE_CHECKING:
    from oriel.world.blocks import Block

SUPERVISE_SECONDS = 0.4
RESUME_BYTES = 2_000_000  # Free space that ends a pause: enough that one keyframe does not start another.
_TO_BGRA = {(): cv2.COLOR_GRAY2BGRA, (3,): cv2.COLOR_RGB2BGRA, (4,): cv2.COLOR_RGBA2BGRA}


class Recorder:
    """Records from when it is made until it is closed, its files have played out, or the user runs `oriel stop`.

    Each source is `[NAME=]SOURCE`, as on the command line. It returns once there is a frame to look at, and raises
    `OrielError` if no source can be opened. With no sources, it records only what is pushed. `brief` footage lasts
    a day at most. `read_text` has a process of low priority read the text of what is recorded. `clock`
    gives frames their times.
    """

    def __init__(
        self,
        sources: str | Sequence[str] | dict[str, list[SourceSpec]] = (),
        *,
        home: str | os.PathLike[str] | None = None,
        fps: float | None = None,
        brief: bool = False,
        read_text: bool | None = None,
        clock: Clock = SYSTEM_CLOCK,
        _interrupted_session: int | None = None,
        _settings_home: Path | None = None,
    ) -> None:
        home = find_home(home)
        planned = (
            sources if isinstance(sources, dict) else plan_decks([sources] if isinstance(sources, str) else sources)
        )
        self._planned = dict(planned)
        self._file = SettingsFile(
            _settings_home or home, lambda new: check_masks(new, self._planned), fps=fps, read_text=read_text
        )
        self._ocr_process = OcrProcess(home, wanted=self.settings.read_text)
        self._store = open_store(home, clock)
        self._quota = DiskQuota(self._store, self._file)
        self._guard = Guard(self._file)
        session = LiveSession(self._store, _interrupted_session)
        self._context = RecorderContext(self._store, session, self.settings, self._guard, brief, self.pause_reason)
        self._decks: dict[str, DeckRecorder] = {}
        self._reported: dict[str, DeckStatus] = {}
        self._failure: OrielError | None = None
        self._lock = threading.RLock()
        self._stopping = threading.Event()
        self._supervision = threading.Thread(target=self._run, name="oriel recorder", daemon=True)
        try:
            self._start(planned)
        except BaseException:
            self.close()
            raise

    @property
    def settings(self) -> Settings:
        """As `oriel.toml` has them now. Masks, exclusions and the footage limit apply while recording."""
        return self._file.settings

    @property
    def session(self) -> int | None:
        """The session's id, from the first frame on."""
        return self._context.live_session.session

    def push(self, deck: str, pixels: ArrayLike, at: float | None = None) -> None:
        """Record an RGB, RGBA or grey picture of bytes, as shown from now or from `at` seconds into the session.

        When this returns, a look shows the frame. While recording is paused, as it is while the screen is locked,
        the frame is discarded.
        """
        self._push(deck, "pushed", Grab(_bgra(pixels)), at)

    def push_world(
        self,
        deck: str,
        blocks: ArrayLike,
        palette: "Sequence[Block]",
        feet: ArrayLike,
        *,
        origin: ArrayLike = (0, 0, 0),
        facing: float | None = None,
        eye_height: float = 1.62,
        at: float | None = None,
    ) -> None:
        """Record a pose and the blocks around it, as `push` does a picture. See docs/world.md.

        `blocks` holds indices into `palette`, by x (east), y (up) and z (south), and its first is at `origin`.
        `facing` is in degrees east of north.
        """
        from oriel.world.picture import pixels_of
        from oriel.world.pushing import state_of

        state = state_of(blocks, palette, feet, origin, facing, eye_height)
        self._push(deck, "world", Grab(pixels_of(state), payload=state), at)

    def status(self) -> list[DeckStatus]:
        return list({**self._reported, **{deck.name: deck.status() for deck in list(self._decks.values())}}.values())

    def pause_reason(self) -> str | None:
        """Why nothing is being recorded just now, if that is so."""
        return PAUSED if flags.is_on(self._store.home, "paused") else self._quota.shortage or self._guard.objection()

    def wait(self, seconds: float | None = None) -> bool:
        """Block until recording ends or the time is up, and say whether it has ended."""
        ended = self._stopping.wait(seconds)
        if self._failure:
            raise self._failure
        return ended

    def close(self) -> None:
        self._stopping.set()
        if self._supervision.is_alive():
            self._supervision.join()
        try:
            self._close_decks()
        finally:
            self._guard.close()
            self._ocr_process.stop()
            self._quota.close(sum(status.bytes for status in self.status()))
            self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _start(self, planned: dict[str, list[SourceSpec]]) -> None:
        decks: list[PictureDeck | MicDeck] = []
        with storage_errors(self._store.home):
            for name, specs in planned.items():
                kind = MicDeck if any(spec.kind == "mic" for spec in specs) else PictureDeck
                self._decks[name] = deck = kind(self._context, name, specs)
                decks.append(deck)
        for deck in decks:
            deck.start()
        self._supervision.start()
        while decks and not self._stopping.is_set() and not any(deck.status().frames for deck in decks):
            if all(deck.settled for deck in decks):
                break
            time.sleep(0.005)
        if decks and not self.pause_reason() and all(deck.settled and not deck.status().frames for deck in decks):
            raise OrielError(" ".join(deck.status().trouble or f"{deck.name} has no frames." for deck in decks))

    def _push(self, deck: str, source: str, grab: Grab, at: float | None) -> None:
        if at is not None and not 0 <= at < 1e9:
            raise OrielError(f"at={at} is not a time in the session. Give seconds from 0, or leave it out for now.")
        with self._lock, storage_errors(self._store.home):
            if self._stopping.is_set():
                raise OrielError("This recorder has stopped. Make a new one to record again.")
            if deck not in self._decks:
                check_masks(self.settings, {deck: []})
                self._decks[deck] = PushedDeck(self._context, check_deck_name(deck), source)
                self._planned = {**self._planned, deck: []}
            target = self._decks[deck]
            if not isinstance(target, PushedDeck):
                raise OrielError(f"Deck {deck} is recorded from a source. Push to another name.")
            if target.source != source:
                raise OrielError(f"Deck {deck} cannot hold both pictures and a world. Push to another name.")
            target.push(grab, None if at is None else to_us(at))

    def _run(self) -> None:
        try:
            with storage_errors(self._store.home):
                while not self._stopping.wait(SUPERVISE_SECONDS):
                    self._supervise()
                self._close_decks()
        except OrielError as error:
            self._failure = error
        finally:
            self._stopping.set()

    def _supervise(self) -> None:
        if self._store.index_is_lost():
            raise OrielError(f"The index of {self._store.home} was removed. The footage is intact: record again.")
        if not self._guard.is_following():
            raise OrielError("The recorder can no longer follow the screen's lock and its settings. Start it again.")
        self._quota.supervise(sum(status.bytes for status in self.status()))
        with self._lock:
            if self._decks:
                self._ocr_process.start()
            for deck in list(self._decks.values()):
                stopping, cut_us = deck.claim.requests()
                deck.supervise(cut_us)
                status = deck.status()
                if status != self._reported.get(deck.name):
                    with ignoring_failed_writes():  # On a full disk, the next round tries again.
                        deck.claim.report(status.frames, status.dropped, status.trouble)
                        self._reported = {**self._reported, deck.name: status}
                if stopping:
                    self._stopping.set()
                elif deck.ended:
                    self._close_deck(deck)
                    if not self._decks:
                        self._stopping.set()

    def _close_decks(self) -> None:
        with self._lock, ExitStack() as closing:
            for deck in self._decks.values():
                deck.stop_sources()  # All at once, so that the decks end together.
                closing.callback(self._close_deck, deck)

    def _close_deck(self, deck: DeckRecorder) -> None:
        del self._decks[deck.name]
        with storage_errors(self._store.home):
            deck.close()
        self._reported = {**self._reported, deck.name: deck.status()}


class DiskQuota:
    """Keeps the footage within its limit, and says when the disk is too full to record."""

    def __init__(self, store: Store, file: SettingsFile) -> None:
        self._store, self._file = store, file
        self._retention = threading.Thread()
        self._enforced_at, self._enforced_bytes = -float("inf"), 0
        self.shortage = self._shortage(margin_bytes=0)

    def supervise(self, written_bytes: int) -> None:
        self.shortage = self._shortage(RESUME_BYTES if self.shortage else 0)
        urgent = abs(written_bytes - self._enforced_bytes) >= self._limit_bytes // SEGMENTS_IN_LIMIT
        if (urgent or time.monotonic() - self._enforced_at >= RETENTION_SECONDS) and not self._retention.is_alive():
            self._enforced_at, self._enforced_bytes = time.monotonic(), written_bytes
            # Removing much takes a while, and sources must go on being supervised.
            self._retention = threading.Thread(target=self._enforce, args=[urgent], name="oriel retention", daemon=True)
            self._retention.start()

    def close(self, written_bytes: int) -> None:
        if self._retention.is_alive():
            self._retention.join()
        if written_bytes - self._enforced_bytes >= self._limit_bytes // SEGMENTS_IN_LIMIT:
            self._enforced_bytes = written_bytes
            self._enforce(urgent=True)

    @property
    def _limit_bytes(self) -> int:
        return self._file.settings.footage_limit

    def _shortage(self, margin_bytes: int) -> str | None:
        return DISK_FULL if self._store.spare_bytes() < margin_bytes else None

    def _enforce(self, urgent: bool) -> None:
        with suppress(OSError), ignoring_failed_writes():  # The decks report a failing disk, and this is tried again.
            enforce_retention(self._store, urgent=urgent)
        release_freed_memory()  # Of a frame queue that has emptied.


class OcrProcess:
    """`oriel read --follow`, which reads the text of what is recorded, at low priority."""

    def __init__(self, home: Path, *, wanted: bool) -> None:
        if wanted and not ocr.is_installed():
            raise OrielError(f"read_text is on, but text cannot be read; {how_to_add('text')}.")
        self._home, self._wanted = home, wanted
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        """Once there is a deck. It ends by itself when there is none, so a killed recorder leaves nothing behind."""
        if self._wanted and not self._process:
            command = [sys.executable, "-P", "-m", "oriel", "read", "--follow", "--home", str(self._home)]
            idle = getattr(subprocess, "IDLE_PRIORITY_CLASS", 0)
            nowhere = subprocess.DEVNULL
            self._process = subprocess.Popen(command, stdin=nowhere, stdout=nowhere, creationflags=idle)

    def stop(self) -> None:
        if self._process:
            self._process.terminate()
            self._process.wait()


def _bgra(pixels: ArrayLike) -> Pixels:
    array = np.asarray(pixels)
    if array.dtype != np.uint8 or array.ndim < 2 or array.shape[2:] not in _TO_BGRA:
        raise OrielError(
            f"A frame of shape {array.shape} and type {array.dtype} is not a picture. Push uint8 RGB rows."
        )
    Size(array.shape[1], array.shape[0]).checked()
    return np.asarray(cv2.cvtColor(array, _TO_BGRA[array.shape[2:]]))
