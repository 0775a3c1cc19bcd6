"""Which language each phrase is in. Whisper translates speech that is not in the language that it is told."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from oriel.base.sound import RATE, Span

SURE = 0.8
SHORT = 3 * RATE // 2  # Less than this says little of its language.
TELLING = 4 * RATE  # More than this says no more.
# What a change of language costs, in log chance, after a pause of so many seconds: a comma, a full stop, a new turn.
PAUSES, CHANGE_COSTS = (0.2, 0.5, 1.5), (2.5, 1.25, 0.75)
LEAST_CHANCE = 0.01


def languages_of(model: Any, sound: Any, phrases: Sequence[Span]) -> list[str]:
    """The likeliest for each phrase, given that speakers seldom change theirs. The model is faster-whisper's."""

    @cache
    def padded_to(phrase: Span, length: int) -> Any:
        padded = np.pad(sound[slice(*phrase)], (0, length - phrase[1] + phrase[0]))
        found = dict(model.model.detect_language(model.encode(model.feature_extractor(padded)[:, :-1]))[0])
        return np.array([found.get(f"<|{name}|>", 0) for name in model.supported_languages])

    def chances(phrase: Span, matters: bool) -> Any:
        """Whisper was trained on 30 s at a time. A phrase alone takes a tenth of that work, and is mostly enough."""
        length = phrase[1] - phrase[0]
        quick = padded_to(phrase, length + RATE)
        if quick.max() >= SURE or not (matters or length >= SHORT):
            return quick
        return (quick + 2 * padded_to(phrase, 30 * RATE)) / 3

    path = _likeliest(phrases, [chances(phrase, matters=len(phrases) < 3) for phrase in phrases])
    if len({*path}) > 1:
        at_change = [len({*path[max(0, number - 1) : number + 2]}) > 1 for number in range(len(path))]
        path = _likeliest(phrases, [*map(chances, phrases, at_change)])
    return [model.supported_languages[number] for number in path]


def _likeliest(phrases: Sequence[Span], chances: Sequence[Any]) -> list[int]:
    """By Viterbi's algorithm."""
    totals, origins = np.zeros(len(chances[0])), []
    for (start, end), (_, before), chance in zip(phrases, [(0, 0), *phrases], chances, strict=False):
        changed = totals.max() - np.interp((start - before) / RATE, PAUSES, CHANGE_COSTS)
        origins.append(np.where(totals >= changed, np.arange(len(totals)), totals.argmax()))
        totals = np.maximum(totals, changed) + min(end - start, TELLING) / SHORT * np.log(chance + LEAST_CHANCE)
    path = [int(totals.argmax())]
    for origin in reversed(origins[1:]):
        path.append(int(origin[path[-1]]))
    return path[::-1]
