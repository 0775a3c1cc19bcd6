"""Finding and reading lines of text, with the two PaddleOCR networks that the rapidocr package carries.

They are run directly: rapidocr's own pipeline rescales its input, which blurs small print, and downloads
without a word.
"""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from oriel.base.errors import OrielError
from oriel.base.extras import how_to_add
from oriel.base.geometry import Box, Size
from oriel.picture.planes import Pixels
from oriel.recognize.ink import Ink
from oriel.recognize.networks import Recognizer, load_network, run_network
from oriel.recognize.scripts import SAMPLE, OtherScripts
from oriel.recognize.spelling import LEGIBLE, NARROWED, TRUE_SHAPE, spell, unread_words, with_gaps

FINDER, READER = "PP-OCRv6_det_small.onnx", "PP-OCRv6_rec_small.onnx"
STRIDE = 32  # Fixed by the finding network.
INK, LIKELY, MARGIN = 0.3, 0.5, 1.6  # PaddleOCR's own thresholds.
FOUND_BEST = 20  # The height of a line for the finding network.
CUT_OFF = 0.15  # The share of a picture's top or bottom row that is ink.


@cache
def is_installed() -> bool:
    return all(find_spec(name) for name in ("rapidocr", "onnxruntime"))


class Reading(NamedTuple):
    """What one line says. The text is empty if it is not legible at all."""

    text: str
    doubtful: bool
    letters: list[tuple[str, float]]
    """Each letter, with the x at which it was seen."""


class Ocr:
    """Finds and reads lines of text. Safe to share between threads."""

    def __init__(self, reader: Path | None, threads: int) -> None:
        spec = find_spec("rapidocr")
        if not (spec and spec.origin and is_installed()):
            raise OrielError(f"Text cannot be read; {how_to_add('text')}.")
        models = Path(spec.origin).with_name("models")
        self._threads = threads
        self._finder = cache(lambda: load_network(models / FINDER, threads))
        self._reader = Recognizer(reader) if reader else Recognizer(models / READER, quantize=True)
        self._scale = TRUE_SHAPE if reader else NARROWED
        self._others = OtherScripts()

    def find(self, rgb: Pixels) -> list[Box]:
        """The boxes of the lines."""
        size = Size(rgb.shape[1], rgb.shape[0])
        padded = cv2.copyMakeBorder(rgb, 0, -size.height % STRIDE, 0, -size.width % STRIDE, cv2.BORDER_REPLICATE)
        chances = run_network(self._finder(), padded)[0, : size.height, : size.width]
        inked = cv2.dilate((chances > INK).astype(np.uint8), np.ones((2, 2), np.uint8))
        boxes = []
        for x, y, width, height, _ in cv2.connectedComponentsWithStats(inked)[2][1:].tolist():
            box = Box(x, y, x + width, y + height)
            if min(width, height) > 3 and chances[box.slices][inked[box.slices] > 0].mean() >= LIKELY:
                margin = MARGIN * (width - 1) * (height - 1) / (2 * (width + height - 2))
                boxes.append(box.padded(round(margin)).overlap(size.box))
        return boxes

    def read_lines(self, pictures: Sequence[Pixels]) -> list[Reading]:
        """Pictures of one line each, grey or RGB, read side by side. Stacking them in a batch would gain nothing."""
        if self._threads == 1 or len(pictures) < 2:
            return [self.spell(picture) for picture in pictures]
        with ThreadPoolExecutor(self._threads) as pool:
            return list(pool.map(self.spell, pictures))

    def spell(self, picture: Pixels) -> Reading:
        rgb = picture if picture.ndim == 3 else np.dstack([picture] * 3)
        ink = Ink.of(rgb)
        spelling = spell(self._reader, rgb, ink, self._scale)
        if spelling.doubtful:
            spelling = self._others.improve(rgb, ink, spelling)
        if ink and (unread := unread_words(ink, spelling)) and self._is_one_line(rgb, ink):
            if other := self._others.read(rgb, ink, unread):
                spelling = other
            elif not self._others.are_all_at_hand:
                return Reading(with_gaps(self._reader, rgb, spelling, unread), True, [])
        if spelling.sureness < LEGIBLE:
            return Reading("", True, [])
        letters = [(letter.text, letter.x) for letter in spelling.letters if letter.text != " "]
        return Reading(spelling.text, spelling.doubtful, letters)

    def _is_one_line(self, rgb: Pixels, ink: Ink) -> bool:
        """Of whole letters. Nothing is to be downloaded for icons, scenery, or a line that a window's edge cuts."""
        if (ink.level[[0, -1]] > 0.5).mean(axis=1).max() > CUT_OFF:
            return False
        start = rgb[ink.box.slices][:, : SAMPLE * ink.ascent]
        line = cv2.resize(start, (max(1, round(start.shape[1] * FOUND_BEST / len(start))), FOUND_BEST))
        framed = ink.bordered(line, FOUND_BEST, FOUND_BEST)
        sizes = [box.size for box in self.find(framed)]
        widths = (width for width, height in sizes if height >= FOUND_BEST and width > 1.5 * height)
        return bool(sum(widths) > 0.7 * line.shape[1])


@lru_cache(maxsize=1)
def load_ocr(reader: Path | None, threads: int) -> Ocr:
    return Ocr(reader, threads)


def spare_threads(*, recording: bool) -> int:
    """During a recording, half the cores are left to the recorder and to what is being recorded."""
    return min(4, max(1, (os.cpu_count() or 1) // (1 + recording)))
