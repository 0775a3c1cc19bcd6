"""Sound, in the one form that Oriel handles: mono, 16 kHz, 16 bits."""

from functools import cache
from importlib.util import find_spec

import av
import numpy as np
from numpy.typing import NDArray

RATE = 16_000
Samples = NDArray[np.int16]
Span = tuple[int, int]
"""From one sample up to another."""


@cache
def can_transcribe() -> bool:
    return bool(find_spec("faster_whisper"))


def mono_resampler() -> av.AudioResampler:
    return av.AudioResampler("s16", "mono", RATE)


def duration_us(samples: int) -> int:
    return samples * 1_000_000 // RATE


def samples_in(span_us: int) -> int:
    return span_us * RATE // 1_000_000


def quietest_cut(samples: NDArray[np.integer]) -> int:
    """Where in the last fifth of a long stretch to cut, so that no word is likely to be split."""
    step = RATE // 5
    count = max(1, len(samples) // 5 // step)
    loudness = np.abs(samples[-count * step :].astype(np.int32)).reshape(count, step).sum(axis=1)
    return len(samples) - (count - int(loudness.argmin())) * step + step // 2
