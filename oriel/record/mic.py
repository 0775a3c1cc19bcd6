"""A microphone's deck. Sound is held in memory until a pause in the speech, and then only as words."""

import math
import queue
import threading
from contextlib import closing, suppress
from typing import NamedTuple

import numpy as np

from oriel.base.clock import SECOND_US, whole_ms
from oriel.base.errors import OrielError
from oriel.base.sound import INSTALL, RATE, Samples, can_transcribe, duration_us, quietest_cut
from oriel.capture.microphone import open_microphone
from oriel.capture.spec import SourceSpec
from oriel.recognize.speech import Transcriber, load_transcriber, speech_in
from oriel.record.deck import DeckRecorder, DeckStatus, RecorderContext
from oriel.store.events import Event
from oriel.store.segments import Provenance
from oriel.store.store import Store, storage_errors
from oriel.store.transcripts import close_transcript, extend_transcript, keep_words, open_transcript

PAUSE = int(0.7 * RATE)  # This much silence ends an utterance.
LEAD = int(0.4 * RATE)  # Kept from before speech is noticed.
RECENT = 2 * RATE
LONGEST = 25 * RATE  # Whisper takes 30 s at a time.
SEGMENT_US = 300 * SECOND_US


class LiveTranscriber:
    """One unbroken stretch of sound. The end of its segment is how far it has been transcribed."""

    def __init__(
        self, store: Store, deck: int, transcriber: Transcriber, epoch_us: int, provenance: Provenance
    ) -> None:
        self._store, self._deck, self._transcriber = store, deck, transcriber
        self._epoch_us, self._provenance = epoch_us, provenance
        self._held: Samples = np.zeros(0, np.int16)
        self._speaking = False
        self._segment: int | None = None
        self._began_us = self._now_us = 0
        self._done_us: int = store.index.value("SELECT max(end_us) FROM segments WHERE deck = ?", deck) or 0

    def take(self, samples: Samples, at_us: int, cut_us: int | None) -> None:
        """`at_us` is when the last sample came. Nothing from `cut_us` or before may stay in an open segment."""
        self._held, self._now_us = np.concatenate([self._held, samples]), at_us
        if self._segment is None:
            self._open(max(self._done_us, whole_ms(at_us - duration_us(len(self._held)))))
        recent = self._held[-(RECENT + len(samples)) :]
        speech = speech_in(recent)
        self._speaking |= bool(speech)
        if cut_us is not None and self._began_us <= cut_us < whole_ms(at_us):
            self.close()
            self._open(self._done_us)
        elif len(self._held) >= LONGEST:
            self._settle(quietest_cut(self._held))
        elif not self._speaking:
            self._settle(max(0, len(self._held) - LEAD))
        elif not speech or len(recent) - speech[1] >= PAUSE:
            self._settle(len(self._held) - LEAD)
            self._speaking = False
        if self._segment and self._done_us - self._began_us >= SEGMENT_US:
            close_transcript(self._store, self._segment)
            self._open(self._done_us)

    def close(self) -> None:
        if self._segment:
            self._settle(len(self._held))
            close_transcript(self._store, self._segment)
        self._segment, self._speaking = None, False

    def _open(self, start_us: int) -> None:
        wall_us = self._store.clock.wall_us() - self._store.clock.steady_us() + self._epoch_us + start_us
        self._segment = open_transcript(self._store, self._deck, start_us, wall_us=wall_us, **vars(self._provenance))
        self._began_us = self._done_us = start_us

    def _settle(self, count: int) -> None:
        """Be done with the first samples. Times count back from the newest, so a sound card's clock cannot drift."""
        assert self._segment
        start_us = max(self._done_us, whole_ms(self._now_us - duration_us(len(self._held))))
        heard, self._held = self._held[:count], self._held[count:]
        said = self._transcriber.transcribe(heard, start_us) if self._speaking else []
        until_us = whole_ms(self._now_us - duration_us(len(self._held)))
        self._done_us = max(self._done_us + 1000, until_us, *(one.end_us + 1000 for one in said))
        if said:
            keep_words(self._store, self._segment, [Event(self._deck, "said", *one) for one in said])
        extend_transcript(self._store, self._segment, self._done_us)


PIECE = RATE // 4
MOST_PIECES = 480  # Two minutes. If transcription is further behind, the microphone is closed and there is a gap.
RETRY_SECONDS = 2


class _Piece(NamedTuple):
    samples: Samples
    steady_us: int
    fallback: bool


class MicDeck(DeckRecorder):
    def __init__(self, context: RecorderContext, name: str, specs: list[SourceSpec]) -> None:
        if any(spec.kind != "mic" for spec in specs):
            raise OrielError(f"Deck {name} has both a microphone and a picture source. Give each a name of its own.")
        if not can_transcribe():
            raise OrielError(f"A microphone is recorded as words, which cannot be transcribed; {INSTALL}.")
        super().__init__(context, name, specs[0].label, fps=None)
        self._specs = specs
        self._pieces: queue.SimpleQueue[_Piece | None] = queue.SimpleQueue()
        """None is a break in the sound."""
        self._heard = 0
        self._cut_us: int | None = None
        self._trouble: str | None = None
        self._failure: str | None = None
        self._stopping = threading.Event()
        self._listener = threading.Thread(target=self._listen, name="oriel mic", daemon=True)
        self._thread = threading.Thread(target=self._transcribe, name=f"oriel {name}", daemon=True)

    def start(self) -> None:
        self._listener.start()
        self._thread.start()

    @property
    def settled(self) -> bool:
        status = self.status()
        return bool(status.frames or status.trouble)

    def status(self) -> DeckStatus:
        trouble = self.context.pause_reason() or self._failure or self._trouble
        return DeckStatus(self.name, math.ceil(self._heard / RATE), 0, 0, trouble, unit="s heard")

    def supervise(self, cut_us: int | None) -> None:
        self._cut_us = cut_us

    def stop_sources(self) -> None:
        self._stopping.set()

    def close(self) -> None:
        """What has been heard is transcribed first."""
        self._stopping.set()
        if self._heard and self._thread.is_alive():
            self._thread.join()
        super().close()

    def _listen(self) -> None:
        while not self._stopping.is_set():
            if self.context.pause_reason() or self._pieces.qsize() > MOST_PIECES // 2:
                self._stopping.wait(0.05)
                continue
            for spec in self._specs:
                try:
                    self._relay(spec)
                    break
                except OrielError as error:
                    self._trouble = str(error)
                finally:
                    self._pieces.put(None)
            else:
                self._stopping.wait(RETRY_SECONDS)

    def _relay(self, spec: SourceSpec) -> None:
        parts = []
        with closing(open_microphone(spec.target)) as sound:
            for part in sound:
                # Asked after the read, so that nothing heard after a pause is kept.
                if self._stopping.is_set() or self.context.pause_reason() or self._pieces.qsize() > MOST_PIECES:
                    return
                parts.append(part)
                if sum(map(len, parts)) >= PIECE:
                    steady_us = self.context.store.clock.steady_us()
                    self._pieces.put(_Piece(np.concatenate(parts), steady_us, spec is not self._specs[0]))
                    parts, self._trouble = [], None

    def _transcribe(self) -> None:
        settings = self.context.settings
        try:
            transcriber = load_transcriber(settings.speech_model, settings.speech_language)
            while self._heard or not self._stopping.is_set():
                if not (piece := self._next()) and self._stopping.is_set() and self._pieces.empty():
                    return
                if piece:
                    self._hear_from(piece, transcriber)
        except OrielError as error:
            self._failure = str(error)
        except Exception as error:  # noqa: BLE001  A broken model must not end the other decks.
            self._failure = f"Transcribing failed unexpectedly ({type(error).__name__}). Start the recorder again."
        finally:
            self._stopping.set()  # A microphone is never open for nothing.

    def _next(self) -> _Piece | None:
        """None at a break, or once nothing more will come."""
        while True:
            with suppress(queue.Empty):
                return self._pieces.get(timeout=0.25)
            if self._stopping.is_set():
                return None

    def _hear_from(self, first: _Piece, transcriber: Transcriber) -> None:
        """Until the next break."""
        store, live_session = self.context.store, self.context.live_session
        piece: _Piece | None = first
        try:
            with storage_errors(store.home):
                deck = live_session.deck(self.name, first.steady_us - duration_us(len(first.samples)))
                provenance = Provenance("mic", first.fallback, self.context.brief)
                with closing(LiveTranscriber(store, deck, transcriber, live_session.epoch_us, provenance)) as live:
                    while piece:
                        live.take(piece.samples, piece.steady_us - live_session.epoch_us, self._cut_us)
                        self._heard, self._failure = self._heard + len(piece.samples), None
                        piece = self._next()
        except OrielError as error:  # The disk may have room again soon.
            self._failure = str(error)
            self._stopping.wait(RETRY_SECONDS)
