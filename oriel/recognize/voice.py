"""Where in a sound somebody speaks, by faster-whisper's silence filter."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from oriel.base.errors import OrielError
from oriel.base.extras import how_to_add
from oriel.base.sound import Samples, Span, can_transcribe

_FULL_SCALE = 32768


class Utterance(NamedTuple):
    """A line of speech."""

    start_us: int
    end_us: int
    text: str
    doubtful: bool


def phrases_in(samples: Samples, silence_ms: int = 150) -> list[Span]:
    """The stretches of speech that such silences part. One that goes on for 8 s is cut."""
    if not can_transcribe():
        raise OrielError(f"Speech cannot be transcribed; {how_to_add('speech')}.")
    from faster_whisper.vad import VadOptions, get_speech_timestamps

    options = VadOptions(
        min_speech_duration_ms=90, max_speech_duration_s=8, min_silence_duration_ms=silence_ms, speech_pad_ms=0
    )
    found = get_speech_timestamps(scaled(samples), options) if samples.any() else []
    return [(span["start"], span["end"]) for span in found]


def joined(spans: Sequence[Span], pause: int) -> list[Span]:
    """Those that less than this pause parts become one."""
    runs: list[Span] = []
    for start, end in spans:
        runs.append((runs.pop()[0] if runs and start - runs[-1][1] < pause else start, end))
    return runs


def scaled(samples: Samples) -> Any:
    """As the models take them."""
    return samples.astype(np.float32) / _FULL_SCALE
