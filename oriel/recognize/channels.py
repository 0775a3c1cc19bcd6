"""The speech on all of a file's sound channels, with what several of them carry told once."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from oriel.base.clock import SECOND_US
from oriel.base.sound import RATE, Samples, Span, samples_in
from oriel.recognize.voice import Utterance, joined, phrases_in

FRAME, HOP = 1024, 512
BAND = slice(10, 256)  # 150 Hz to 4 kHz.
WINDOW = 10  # Frames: a third of a second, or about a word.
MOST_LAG = 12
PAUSE = int(0.7 * RATE)
ALIKE, RELATED = 0.8, 0.55
"""How like another channel every word is, if that channel has the same sound; and if it has that sound among others."""
SAME_WORDS, MOST_WORDS, SIMILAR_WORDS = 0.95, 0.75, 0.5
LESS_SURE = 0.25  # In log chance for each token.

Transcribe = Callable[[Samples, int, Sequence[Span]], dict[Utterance, float]]
"""Gives the lines of some phrases of a sound that starts at a time, and how sure each is."""


class _Channel:
    """A stretch of one channel, and the lines that it adds."""

    def __init__(self, samples: Samples) -> None:
        self.samples, self.phrases = samples, phrases_in(samples)
        self.lines: dict[Utterance, float] = {}
        self.speaking = np.zeros(len(samples) // HOP + 1, bool)
        for start, end in self.phrases:
            self.speaking[start // HOP : end // HOP] = True

    @cached_property
    def spectra(self) -> Any:
        """Magnitudes, which a change of phase or a second microphone leaves much as they are."""
        padded = np.pad(self.samples.astype(np.float32), (0, FRAME))
        frames = np.lib.stride_tricks.sliding_window_view(padded, FRAME)[::HOP]
        return np.sqrt(np.abs(np.fft.rfft(frames * np.hanning(FRAME))[:, BAND])).astype(np.float32)

    def likeness(self, span: Span, others: Sequence["_Channel"]) -> float:
        """Of the word in this span that is least like what any of the others has at that time."""
        frames = np.arange(span[0] // HOP, min(span[1] // HOP, len(self.speaking)))
        if not others or not (frames := frames[self.speaking[frames]]).size:
            return 0
        words = np.array_split(np.arange(len(frames)), max(1, len(frames) // WINDOW))
        own, best = self.spectra[frames], np.zeros(len(words))
        for other in others:
            lagged = (other.spectra.take(frames + lag, 0, mode="clip") for lag in range(-MOST_LAG, MOST_LAG + 1))
            theirs = max(lagged, key=lambda spectra: _correlation(own, spectra))
            best = np.maximum(best, [_correlation(own[word], theirs[word]) for word in words])
        return float(best.min())


def transcribe_channels(
    sound: Mapping[tuple[int, int], Samples], start_us: int, transcribe: Transcribe
) -> list[Utterance]:
    """The samples are by track and channel, and of one length."""
    heard: list[_Channel] = []

    def hear(channel: _Channel, is_new: Callable[[Span], bool]) -> None:
        new = [*filter(is_new, joined(channel.phrases, PAUSE))]
        if phrases := [one for one in channel.phrases if any(start <= one[0] < end for start, end in new)]:
            channel.lines = transcribe(channel.samples, start_us, phrases)
        if channel.lines:
            heard.append(channel)

    def hear_channel(channel: _Channel) -> None:
        hear(channel, lambda span: channel.likeness(span, heard) < ALIKE)

    def is_unheard(span: Span) -> bool:
        return sum(one.speaking[span[0] // HOP : span[1] // HOP].sum() for one in heard) * HOP < (span[1] - span[0]) / 2

    for samples in sound.values():
        hear_channel(_Channel(samples))
    for samples in _sums_and_differences(sound):
        hear(_Channel(samples), is_unheard)
    _drop_repeats(heard, start_us)
    lines = sorted(((line, channel) for channel in heard for line in channel.lines), key=lambda pair: pair[0])
    return [
        line if channel is other else _without_end_of(before, line)
        for (before, other), (line, channel) in pairwise(lines[:1] + lines)
    ]


def _sums_and_differences(sound: Mapping[tuple[int, int], Samples]) -> Iterator[Samples]:
    """Speech that is drowned on both the left and the right may stand clear in one of these."""
    for (track, channel), right in sound.items():
        if channel == 1 and (left := sound.get((track, 0))) is not None:
            yield left // 2 + right // 2
            yield left // 2 - right // 2


def _drop_repeats(channels: Sequence[_Channel], start_us: int) -> None:
    """The least sure go first, so that of a mix and a clean track the clean one is told."""
    lines = [(line, channel) for channel in channels for line in channel.lines]
    for line, channel in sorted(lines, key=lambda pair: pair[1].lines[pair[0]]):
        if _is_repeat(line, channel, [other for other in channels if other is not channel], start_us):
            del channel.lines[line]


def _is_repeat(line: Utterance, channel: _Channel, others: Sequence[_Channel], start_us: int) -> bool:
    """Words that differ a little may be one sentence heard twice, or two speakers' sentences. The sound tells which."""
    # Whisper's times are good to about a second.
    near = ["".join(one.text for one in other.lines if _overlap_us(one, line) > -SECOND_US) for other in others]
    if (share := _share(line.text, near)) >= SAME_WORDS:
        return True
    third_us = (line.end_us - line.start_us) // 3
    rivals = [chance for other in others for one, chance in other.lines.items() if _overlap_us(one, line) > third_us]
    if share < SIMILAR_WORDS or not rivals:
        return False
    span = samples_in(line.start_us - start_us), samples_in(line.end_us - start_us)
    garbled = share >= MOST_WORDS and channel.lines[line] < min(rivals) - LESS_SURE
    return garbled or channel.likeness(span, others) >= RELATED


def _without_end_of(before: Utterance, line: Utterance) -> Utterance:
    """Two channels that have the same speech may cut it into lines at different words."""
    told, words = _letters(before.text), line.text.split()
    for count in range(len(words) - 1, 2, -1) if _overlap_us(before, line) > 0 else ():
        if told.endswith(_letters("".join(words[:count]))):
            return line._replace(start_us=min(before.end_us, line.end_us), text=" ".join(words[count:]))
    return line


def _overlap_us(one: Utterance, other: Utterance) -> int:
    return min(one.end_us, other.end_us) - max(one.start_us, other.start_us)


def _share(text: str, others: Sequence[str]) -> float:
    """How much of the text's letters the others have between them."""
    letters, found = _letters(text), set[int]()
    shortest = min(3, len(letters))
    for other in others:
        blocks = SequenceMatcher(None, letters, _letters(other), autojunk=False).get_matching_blocks()
        found.update(at for start, _, size in blocks if size >= shortest for at in range(start, start + size))
    return len(found) / len(letters)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def _correlation(one: Any, other: Any) -> float:
    """Of how each frequency changes, since all voices have much the same mean spectrum."""
    one, other = one - one.mean(0), other - other.mean(0)
    return float((one * other).sum() / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-9))
