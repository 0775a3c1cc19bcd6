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
from oriel.store.transcripts import SOUND_SUFFIX, keep_words

SURE_LOG_CHANCE = -0.8  # For each token. Whisper itself gives a try up at -1.
SILENCE_MS, PAD_MS = 2000, 400  # Those of faster-whisper's own filter.
_FULL_SCALE = 32768
_HOP = 160  # The samples in one step of Whisper's `seek`.


class Utterance(NamedTuple):
    start_us: int
    end_us: int
    text: str
    doubtful: bool


class Transcriber:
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


BLOCK = 60 * RATE


def hear_import(store: Store, deck: int, transcriber: Callable[[], Transcriber], tired: Callable[[], bool]) -> None:
    """Does nothing if another is at it."""
    if _next_block(store, deck) and (lock := locks.try_hold(store.lock_path("listener"))):
        with lock, suppress(FileNotFoundError):  # It may be forgotten meanwhile.
            while not tired() and (block := _next_block(store, deck)):
                _hear_block(store, deck, *block, transcriber)


def _next_block(store: Store, deck: int) -> tuple[int, str, int] | None:
    """The segment, its path and the time to go on from, which is never before words that are already there."""
    sql = """SELECT id, path, max(unheard.start_us, coalesce(
            (SELECT end_us FROM events WHERE deck = ?1 AND kind = 'said' ORDER BY at_us DESC LIMIT 1), 0
        )) FROM unheard JOIN segments USING (deck) WHERE deck = ?1"""
    row = store.index.row(sql, deck)
    return (row[0], row[1], row[2]) if row else None


def _hear_block(
    store: Store, deck: int, segment: int, path: str, start_us: int, transcriber: Callable[[], Transcriber]
) -> None:
    sound = (store.home / path).with_suffix(SOUND_SUFFIX)
    size = sound.stat().st_size
    samples = np.fromfile(sound, "<i2", BLOCK, offset=min(size, 2 * samples_in(start_us)))
    is_last = len(samples) < BLOCK
    heard = samples if is_last else samples[: quietest_cut(samples)]
    said = transcriber().transcribe(heard, start_us) if speech_in(heard) else []  # No model is fetched for music.
    with store.index.transaction(durable=True):
        keep_words(store, segment, [Event(deck, "said", *one) for one in said])
        reached_us = whole_ms(start_us + duration_us(len(heard)))
        store.index.run("UPDATE unheard SET start_us = ? WHERE deck = ?", reached_us, deck)
        if is_last:
            store.index.run("DELETE FROM unheard WHERE deck = ?", deck)
            store.index.run("UPDATE segments SET bytes = bytes - ? WHERE id = ?", size, segment)
            sound.unlink()
