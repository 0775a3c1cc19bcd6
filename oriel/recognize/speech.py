"""Speech to text, with faster-whisper and its silence filter; and transcribing the sound that an import has left."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from oriel.base.clock import to_us, whole_ms
from oriel.base.errors import OrielError
from oriel.base.sound import INSTALL, RATE, Samples, can_transcribe, duration_us, quietest_cut, samples_in
from oriel.base.text import quoted
from oriel.recognize.whisper_model import model_folder
from oriel.store import locks
from oriel.store.events import Event
from oriel.store.store import Store
from oriel.store.transcripts import PendingSound, keep_transcribed, pending_sound

SURE_LOG_CHANCE = -0.8  # For each token. Whisper itself gives a try up at -1.
SILENCE_MS, PAD_MS = 2000, 400  # Those of faster-whisper's own filter.
BLOCK = 60 * RATE  # Samples of an import that are transcribed at once.
_FULL_SCALE = 32768
_HOP = 160  # The samples in one step of Whisper's `seek`.


class Utterance(NamedTuple):
    """A line of speech."""

    start_us: int
    end_us: int
    text: str
    doubtful: bool


class Transcriber:
    """A loaded Whisper model."""

    def __init__(self, model: str, language: str | None) -> None:
        if not can_transcribe():
            raise OrielError(f"Speech cannot be transcribed; {INSTALL}.")
        from faster_whisper import WhisperModel

        folder, threads = model_folder(model), min(4, max(1, (os.cpu_count() or 1) // 2))
        try:
            self._model = WhisperModel(str(folder), device="cpu", compute_type="int8", cpu_threads=threads)
        except (RuntimeError, ValueError):
            raise OrielError(f"{folder} is not a model that faster-whisper can load. Check speech_model.") from None
        if language and language not in self._model.supported_languages:
            raise OrielError(
                f"speech_language={quoted(language)} is not one of the model's. Give a code like en or ko."
            )
        self._language = language

    def transcribe(self, samples: Samples, start_us: int) -> list[Utterance]:
        """Its times lie within the sound, which begins at `start_us`."""
        # With the silences cut out instead, a line that follows one would be timed before it.
        if not (spans := _spans(samples, silence_ms=SILENCE_MS, pad_ms=PAD_MS)):
            return []
        segments, _ = self._model.transcribe(
            _scaled(samples),
            language=self._language,
            beam_size=1,
            temperature=[0, 0.4],
            condition_on_previous_text=False,  # One wrong line would be repeated for minutes.
            clip_timestamps=[edge / RATE for span in spans for edge in span],
        )

        def placed(seconds: float, window: int) -> int:
            end = next((end for _, end in spans if end // _HOP > window), len(samples))
            return start_us + whole_ms(min(to_us(seconds), duration_us(end) - 1))

        return [
            Utterance(
                placed(one.start, one.seek),
                placed(one.end, one.seek),
                one.text.strip(),
                one.avg_logprob < SURE_LOG_CHANCE,
            )
            for one in segments
            if any(map(str.isalnum, one.text))
        ]


@cache
def load_transcriber(model: str, language: str | None) -> Transcriber:
    return Transcriber(model, language)


def speech_in(samples: Samples) -> tuple[int, int] | None:
    """From the first sample of speech to the last, if there is any."""
    spans = _spans(samples, silence_ms=100, pad_ms=0)
    return (spans[0][0], spans[-1][1]) if spans else None


def _spans(samples: Samples, silence_ms: int, pad_ms: int) -> list[tuple[int, int]]:
    """The stretches of speech that such silences part."""
    if not can_transcribe():
        raise OrielError(f"Speech cannot be transcribed; {INSTALL}.")
    from faster_whisper.vad import VadOptions, get_speech_timestamps

    options = VadOptions(min_speech_duration_ms=90, min_silence_duration_ms=silence_ms, speech_pad_ms=pad_ms)
    found = get_speech_timestamps(_scaled(samples), options) if samples.any() else []
    return [(span["start"], span["end"]) for span in found]


def _scaled(samples: Samples) -> Any:
    return samples.astype(np.float32) / _FULL_SCALE


def transcribe_import(
    store: Store, deck: int, transcriber: Callable[[], Transcriber], expired: Callable[[], bool]
) -> None:
    """Until it is done or `expired` says that time is up. Does nothing if another process is at it."""
    if pending_sound(store, deck) and (lock := locks.try_hold(store.lock_path("listener"))):
        with lock, suppress(FileNotFoundError):  # It may be forgotten meanwhile.
            while not expired() and (sound := pending_sound(store, deck)):
                _transcribe_block(store, sound, transcriber)


def _transcribe_block(store: Store, sound: PendingSound, transcriber: Callable[[], Transcriber]) -> None:
    offset = min(sound.path.stat().st_size, 2 * samples_in(sound.start_us))
    samples = np.fromfile(sound.path, "<i2", BLOCK, offset=offset)
    reached_us = None
    if len(samples) == BLOCK:
        samples = samples[: quietest_cut(samples)]
        reached_us = whole_ms(sound.start_us + duration_us(len(samples)))
    # No model is fetched for music.
    said = transcriber().transcribe(samples, sound.start_us) if speech_in(samples) else []
    keep_transcribed(store, sound, [Event(sound.deck, "said", *one) for one in said], reached_us)
