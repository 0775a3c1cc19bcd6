"""Skimming a line by the shapes of its letters, which are learned from the lines that OCR has read.

The network reads some fifty lines a second, and a build may print more. A skim takes a millisecond. It is never
quoted: it only tells which lines cannot hold a phrase.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from oriel.base.words import folded
from oriel.picture.planes import Pixels

UNKNOWN = "\0"
"""In a skim, any one letter or none."""
FAINTEST_INK, INK_SHARE = 24, 0.4  # Levels from the paper; and of the darkest ink beside it.
SAME_GLYPH = 72  # The most that any pixel differs, with the ink at 255.
NARROWEST_LETTER = 0.2  # In line heights.
MOST_GLYPHS = 200  # Of one size. Video offers new shapes without end.


@dataclass
class _Shapes:
    """The glyphs of one size, and what each has been read as."""

    pixels: Pixels
    readings: list[Counter[str]] = field(default_factory=list)


class _Glyph(NamedTuple):
    x0: int
    x1: int
    pixels: Pixels


class Glyphs:
    """The letters, and runs of letters that touch, which have been seen so far."""

    def __init__(self) -> None:
        self._by_size: dict[tuple[int, ...], _Shapes] = {}

    def skim(self, grey: Pixels) -> str | None:
        """The line's letters, without spaces. None if they cannot be told apart."""
        parts: list[str] = []
        for glyph in _glyphs_in(grey):
            readings = self._readings(glyph.pixels)
            if readings and len(readings) == 1 and readings.total() > 1:
                parts += readings
            else:
                parts.append(UNKNOWN * max(1, round((glyph.x1 - glyph.x0) / (NARROWEST_LETTER * len(grey)))))
        return "".join(parts) or None

    def learn(self, grey: Pixels, letters: list[tuple[str, float]]) -> None:
        """From each letter that OCR read, and its x. Only where a glyph and both its neighbours got a letter."""
        if not (glyphs := _glyphs_in(grey)):
            return
        starts, ends = np.array([glyph[:2] for glyph in glyphs]).T
        texts = [""] * len(glyphs)
        for letter, x in letters:
            texts[int(np.maximum(starts - x, x - ends).argmin())] += folded(letter).strip()
        for index, glyph in enumerate(glyphs):
            if all(texts[max(0, index - 1) : index + 2]):
                self._note(glyph.pixels, texts[index])

    def _readings(self, pixels: Pixels) -> Counter[str] | None:
        if not (shapes := self._by_size.get(pixels.shape)):
            return None
        misfit = np.abs(shapes.pixels.astype(np.int16) - pixels.ravel()).max(axis=1)
        return shapes.readings[best] if misfit[best := int(misfit.argmin())] <= SAME_GLYPH else None

    def _note(self, pixels: Pixels, text: str) -> None:
        if (readings := self._readings(pixels)) is not None:
            readings[text] += 1
            return
        shapes = self._by_size.setdefault(pixels.shape, _Shapes(np.zeros((0, pixels.size), np.uint8)))
        if len(shapes.readings) < MOST_GLYPHS:
            shapes.pixels = np.vstack([shapes.pixels, pixels.ravel()])
            shapes.readings.append(Counter([text]))


def _glyphs_in(grey: Pixels) -> list[_Glyph]:
    """Each run of inked columns, cut to its ink and brought to full contrast, so that colour does not matter."""
    ink = np.abs(grey.astype(np.int16) - np.bincount(grey.ravel()).argmax()).astype(np.uint8)
    darkest = ink.max(axis=0)
    nearby = cv2.dilate(darkest[None], np.ones((1, 5), np.uint8))[0]
    inked = darkest > np.maximum(FAINTEST_INK, INK_SHARE * nearby)
    glyphs = []
    for x0, x1 in np.flatnonzero(np.diff(inked, prepend=False, append=False)).reshape(-1, 2).tolist():
        pixels = cv2.convertScaleAbs(ink[:, x0:x1], alpha=255 / int(darkest[x0:x1].max()))
        _, y, _, height = cv2.boundingRect((pixels > 255 * INK_SHARE).view(np.uint8))
        glyphs.append(_Glyph(x0, x1, np.asarray(pixels[y : y + height], np.uint8)))
    return glyphs
