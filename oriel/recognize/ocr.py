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
from oriel.recognize.scripts import OtherScripts
from oriel.recognize.spelling import LEGIBLE, NARROWED, TRUE_SHAPE, spell, unread_words, with_gaps

FINDER, READER = "PP-OCRv6_det_small.onnx", "PP-OCRv6_rec_small.onnx"
STRIDE = 32  # Fixed by the finding network.
INK, LIKELY, MARGIN = 0.3, 0.5, 1.6  # PaddleOCR's own thresholds.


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
        if ink and (unread := unread_words(ink, spelling)):
            if not (other := self._others.read(rgb, ink, unread)):
                return Reading(with_gaps(self._reader, rgb, spelling, unread), True, [])
            spelling = other
        elif spelling.doubtful:
            spelling = self._others.improve(rgb, ink, spelling)
        if spelling.sureness < LEGIBLE:
            return Reading("", True, [])
        letters = [(letter.text, letter.x) for letter in spelling.letters if letter.text != " "]
        return Reading(spelling.text, spelling.doubtful, letters)


@lru_cache(maxsize=1)
def load_ocr(reader: Path | None, threads: int) -> Ocr:
    return Ocr(reader, threads)


def spare_threads(*, recording: bool) -> int:
    """During a recording, half the cores are left to the recorder and to what is being recorded."""
    return min(4, max(1, (os.cpu_count() or 1) // (1 + recording)))
