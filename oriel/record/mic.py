"""A microphone's deck. Sound stays in memory until a pause in the speech, and is then kept only as words."""

import math

import numpy as np

from oriel.base.clock import SECOND_US, whole_ms
from oriel.base.errors import OrielError
from oriel.base.extras import how_to_add
from oriel.base.sound import RATE, Samples, can_transcribe, duration_us, quietest_cut
from oriel.capture.microphone import Sound, open_microphone
from oriel.capture.spec import SourceSpec
from oriel.recognize.speech import Transcriber, load_transcriber, speech_in
from oriel.record.deck import DeckStatus, RecorderContext, SourceDeck
from oriel.record.source import Captured, CaptureQueue, SourceSupervisor
from oriel.store.events import Event
from oriel.store.segments import Provenance
from oriel.store.store import Store, storage_errors
from oriel.store.timeline import footage_end_us
from oriel.store.transcripts import close_transcript, extend_transcript, keep_words, open_transcript

# Lengths of sound are in samples.
PIECE = RATE // 4
MOST_PIECES = 480  # Two minutes.
PAUSE = int(0.7 * RATE)  # This much silence ends an utterance.
LEAD = int(0.4 * RATE)  # Kept from before speech is noticed.
RECENT = 2 * RATE
LONGEST = 25 * RATE  # Whisper takes 30 s at a time.
SEGMENT_US = 300 * SECOND_US


class MicDeck(SourceDeck[Samples]):
    """A deck of microphones, which writes what is said."""

    def __init__(self, context: RecorderContext, name: str, specs: list[SourceSpec]) -> None:
        if any(spec.kind != "mic" for spec in specs):
            raise OrielError(f"Deck {name} has both a microphone and a picture source. Give each a name of its own.")
        if not can_transcribe():
            raise OrielError(f"A microphone is recorded as words, which cannot be transcribed; {how_to_add('speech')}.")
        super().__init__(context, name, specs, None, SoundQueue())
        self._model: Transcriber | None = None
        self._transcript: LiveTranscriber | None = None
        self._samples_heard = 0
        self._cut_us: int | None = None

    def status(self) -> DeckStatus:
        # Readers do not wait for the words of a deck in trouble, so one that hears through a fallback has none.
        source_trouble = None if self._active else self._supervisors[0].trouble
        trouble = self.context.pause_reason() or self._write_trouble or source_trouble
        return DeckStatus(self.name, math.ceil(self._samples_heard / RATE), 0, 0, trouble, unit="s heard")

    def supervise(self, cut_us: int | None) -> None:
        self._cut_us = cut_us
        super().supervise(cut_us)

    def open(self, spec: SourceSpec) -> "SoundReader":
        return SoundReader(open_microphone(spec.target))

    def wants(self, supervisor: SourceSupervisor[Samples]) -> bool:
        return self._writer_thread.is_alive() and super().wants(supervisor)  # A microphone is never open for nothing.

    def _drain(self) -> None:
        settings = self.context.settings
        try:
            self._model = load_transcriber(settings.speech_model, settings.speech_language)
            if not self._closing.is_set():
                super()._drain()
                self._interrupt()
        except OrielError as error:
            self._write_trouble = str(error)
        except Exception as error:  # noqa: BLE001  A broken model must not end the other decks.
            cause = type(error).__name__
            self._write_trouble = f"Transcribing failed unexpectedly ({cause}). Start the recorder again."

    def _is_writing(self) -> bool:
        return self._model is not None and super()._is_writing()  # Closing does not wait for a download.

    def _write(self, item: Captured[Samples]) -> None:
        store, live_session = self.context.store, self.context.live_session
        if self._transcript and self._transcript.provenance != item.provenance:
            self._interrupt()
        try:
            with storage_errors(store.home):
                if not self._transcript:
                    assert self._model
                    deck = live_session.deck(self.name, item.steady_us - duration_us(len(item.content)))
                    self._transcript = LiveTranscriber(store, deck, self._model, live_session.epoch_us, item.provenance)
                self._transcript.take(item.content, item.steady_us - live_session.epoch_us, self._cut_us)
        except Exception:
            self._interrupt()
            raise
        self._samples_heard += len(item.content)

    def _interrupt(self) -> None:
        transcript, self._transcript = self._transcript, None
        if transcript:
            with storage_errors(self.context.store.home):
                transcript.close()


class SoundReader:
    """Reads a microphone in pieces of a quarter of a second or more."""

    def __init__(self, sound: Sound) -> None:
        self._sound = sound
        self._parts = [next(sound)]  # This opens the device, which may take longer than a read.

    def advance(self) -> bool:
        while sum(map(len, self._parts)) < PIECE:
            self._parts.append(next(self._sound))
        return True

    def current(self) -> Samples:
        parts, self._parts = self._parts, []
        return np.concatenate(parts)

    def revised(self) -> None:
        return None

    def close(self) -> None:
        self._sound.close()


class SoundQueue(CaptureQueue[Samples]):
    """When it is full, the microphone is closed until half has been transcribed, which leaves one gap and not many."""

    _full = False

    def accepts_more(self) -> bool:
        self._full = len(self._items) > (MOST_PIECES // 2 if self._full else MOST_PIECES)
        return not self._full


class LiveTranscriber:
    """Transcribes one unbroken stretch of sound. The end of its segment is how far it has been transcribed."""

    def __init__(
        self, store: Store, deck: int, transcriber: Transcriber, epoch_us: int, provenance: Provenance
    ) -> None:
        self._store, self._deck, self._transcriber = store, deck, transcriber
        self._epoch_us, self.provenance = epoch_us, provenance
        self._pending: Samples = np.zeros(0, np.int16)
        self._speaking = False
        self._segment: int | None = None
        self._began_us = self._now_us = 0
        self._done_us = footage_end_us(store, deck) or 0

    def take(self, samples: Samples, at_us: int, cut_us: int | None) -> None:
        """`at_us` is when the last sample came. Nothing from `cut_us` or before may stay in an open segment."""
        self._pending, self._now_us = np.concatenate([self._pending, samples]), at_us
        if self._segment is None:
            self._open(max(self._done_us, whole_ms(at_us - duration_us(len(self._pending)))))
        recent = self._pending[-(RECENT + len(samples)) :]
        speech = speech_in(recent)
        self._speaking |= bool(speech)
        if cut_us is not None and self._began_us <= cut_us < whole_ms(at_us):
            self.close()
            self._open(self._done_us)
        elif len(self._pending) >= LONGEST:
            self._consume(quietest_cut(self._pending))
        elif not self._speaking:
            self._consume(max(0, len(self._pending) - LEAD))
        elif not speech or len(recent) - speech[1] >= PAUSE:
            self._consume(len(self._pending) - LEAD)
            self._speaking = False
        if self._segment and self._done_us - self._began_us >= SEGMENT_US:
            close_transcript(self._store, self._segment)
            self._open(self._done_us)

    def close(self) -> None:
        if self._segment:
            self._consume(len(self._pending))
            close_transcript(self._store, self._segment)
        self._segment, self._speaking = None, False

    def _open(self, start_us: int) -> None:
        wall_us = self._store.clock.wall_us() - self._store.clock.steady_us() + self._epoch_us + start_us
        self._segment = open_transcript(self._store, self._deck, start_us, wall_us, self.provenance)
        self._began_us = self._done_us = start_us

    def _consume(self, count: int) -> None:
        """Be done with the first samples. Times count back from the newest, so a sound card's clock cannot drift."""
        assert self._segment
        start_us = max(self._done_us, whole_ms(self._now_us - duration_us(len(self._pending))))
        heard, self._pending = self._pending[:count], self._pending[count:]
        said = self._transcriber.transcribe(heard, start_us) if self._speaking else []
        until_us = whole_ms(self._now_us - duration_us(len(self._pending)))
        self._done_us = max(self._done_us + 1000, until_us, *(one.end_us + 1000 for one in said))
        if said:
            keep_words(self._store, self._segment, [Event(self._deck, "said", *one) for one in said])
        extend_transcript(self._store, self._segment, self._done_us)
