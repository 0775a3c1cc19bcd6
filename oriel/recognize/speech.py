"""Speech to text, with faster-whisper; and transcribing the sound that an import has left."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from itertools import groupby, pairwise
from typing import Any

import numpy as np

from oriel.base.clock import to_us, whole_ms
from oriel.base.errors import OrielError
from oriel.base.extras import how_to_add
from oriel.base.sound import RATE, Samples, Span, can_transcribe, duration_us, quietest_cut, samples_in
from oriel.base.text import quoted
from oriel.recognize.channels import transcribe_channels
from oriel.recognize.languages import languages_of
from oriel.recognize.voice import Utterance, joined, phrases_in, scaled
from oriel.recognize.whisper_model import model_folder
from oriel.store import locks
from oriel.store.events import Event
from oriel.store.store import Store
from oriel.store.transcripts import PendingSound, channel_paths, has_sound, keep_transcribed, pending_sound

SURE_LOG_CHANCE = -0.8  # For each token. Whisper itself gives a try up at -1.
SILENCE, PAD = 2 * RATE, 2 * RATE // 5  # Those of faster-whisper's own filter.
BLOCK = 60 * RATE  # Samples of an import that are transcribed at once.
_HOP = 160  # The samples in one step of Whisper's `seek`.


class Transcriber:
    """A loaded Whisper model."""

    def __init__(self, model: str, language: str | None) -> None:
        if not can_transcribe():
            raise OrielError(f"Speech cannot be transcribed; {how_to_add('speech')}.")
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
        return [*self.transcribe_phrases(samples, start_us, phrases_in(samples))]

    def transcribe_phrases(self, samples: Samples, start_us: int, phrases: Sequence[Span]) -> dict[Utterance, float]:
        """Each line with the mean log chance of its tokens."""
        sound, lines = scaled(samples), dict[Utterance, float]()
        known = self._language or (None if self._model.model.is_multilingual else "en")
        languages = [known] * len(phrases) if known or not phrases else languages_of(self._model, sound, phrases)
        edges = [0, *((one[1] + following[0]) // 2 for one, following in pairwise(phrases)), len(sound)]
        for language, run in groupby(range(len(phrases)), languages.__getitem__):
            numbers = [*run]
            left, right = edges[numbers[0]], edges[numbers[-1] + 1]
            # With the silences cut out instead, a line that follows one would be timed before it.
            spans = joined([phrases[number] for number in numbers], SILENCE)
            clips = [(max(left, start - PAD) - left, min(right, end + PAD) - left) for start, end in spans]
            lines |= self._transcribe_clips(sound[left:right], start_us + duration_us(left), clips, language)
        return lines

    def _transcribe_clips(
        self, sound: Any, start_us: int, clips: Sequence[Span], language: str | None
    ) -> dict[Utterance, float]:
        segments, _ = self._model.transcribe(
            sound,
            language=language,
            beam_size=1,
            temperature=[0, 0.4],
            condition_on_previous_text=False,  # One wrong line would be repeated for minutes.
            clip_timestamps=[edge / RATE for clip in clips for edge in clip],
        )

        def line_of(segment: Any) -> Utterance:
            end = next((end for _, end in clips if end // _HOP > segment.seek), len(sound))
            first_us, last_us = (
                whole_ms(start_us + min(to_us(seconds), duration_us(end) - 1))
                for seconds in (segment.start, segment.end)
            )
            return Utterance(first_us, last_us, segment.text.strip(), segment.avg_logprob < SURE_LOG_CHANCE)

        return {line_of(one): one.avg_logprob for one in segments if any(map(str.isalnum, one.text))}


@cache
def load_transcriber(model: str, language: str | None) -> Transcriber:
    return Transcriber(model, language)


def speech_in(samples: Samples) -> Span | None:
    """From the first sample of speech to the last, if there is any."""
    phrases = phrases_in(samples, silence_ms=100)
    return (phrases[0][0], phrases[-1][1]) if phrases else None


def transcribe_import(
    store: Store, deck: int, transcriber: Callable[[], Transcriber], expired: Callable[[], bool]
) -> None:
    """Until it is done or `expired` says that time is up. Does nothing if another process is at it."""
    if pending_sound(store, deck) and (lock := locks.try_hold(store.lock_path("listener"))):
        with lock, suppress(FileNotFoundError):  # It may be forgotten meanwhile.
            while not expired() and (sound := pending_sound(store, deck)) and has_sound(sound):
                _transcribe_block(store, sound, transcriber)


def _transcribe_block(store: Store, sound: PendingSound, transcriber: Callable[[], Transcriber]) -> None:
    paths = channel_paths(sound.path)
    length = BLOCK if len(paths) <= 2 else BLOCK // 2
    block, longest = np.zeros((len(paths), length), np.int16), 0
    for row, path in zip(block, paths.values(), strict=True):
        samples = np.fromfile(path, "<i2", length, offset=min(path.stat().st_size, 2 * samples_in(sound.start_us)))
        row[: len(samples)], longest = samples, max(longest, len(samples))
    end = quietest_cut(np.abs(block, dtype=np.int32).sum(axis=0)) if longest == length else longest
    channels = dict(zip(paths, block[:, :end], strict=True))
    # No model is fetched for music.
    said = transcribe_channels(channels, sound.start_us, lambda *heard: transcriber().transcribe_phrases(*heard))
    reached_us = whole_ms(sound.start_us + duration_us(end)) if longest == length else None
    keep_transcribed(store, sound, [Event(sound.deck, "said", *one) for one in said], reached_us)
