"""Finding and reading lines of text, with the two PaddleOCR networks that the rapidocr package carries.

They are run directly: rapidocr's own pipeline rescales its input, which blurs small print, and can reach for the
network. Nothing here can.
"""

import math
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from oriel.base.errors import OrielError, SetupError
from oriel.base.geometry import Box, Size
from oriel.picture.planes import Pixels

INSTALL = "the user can install Oriel again with the extra `text`"
FINDER, READER = "PP-OCRv6_det_small.onnx", "PP-OCRv6_rec_small.onnx"
STRIDE, LINE_HEIGHT, STEP = 32, 48, 8  # Fixed by the networks.
INK, LIKELY, MARGIN = 0.3, 0.5, 1.6  # PaddleOCR's own thresholds.
SURE_LINE, SURE_LETTER, LEGIBLE = 0.9, 0.45, 0.6
LONGEST_SILENCE = 2  # In line heights. Letters that the network does not know come out as a run of nothing.
WIDEST_LINE = 8000  # Its output takes 9 kB for each pixel of width.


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
            raise OrielError(f"Text cannot be read; {INSTALL}.")
        models = Path(spec.origin).with_name("models")
        self._threads = threads
        self._finder = cache(lambda: _network(models / FINDER, threads))
        self._reader = _network(reader or models / READER, 1, quantize=not reader)
        if not (letters := self._reader.get_modelmeta().custom_metadata_map.get("character")):
            raise SetupError(f"{reader} lists no characters. Set text_model to one of RapidOCR's `rec` ONNX files.")
        self._letters = ["", *letters.removesuffix("\n").split("\n"), " "]

    def find(self, rgb: Pixels) -> list[Box]:
        """The boxes of the lines."""
        size = Size(rgb.shape[1], rgb.shape[0])
        padded = cv2.copyMakeBorder(rgb, 0, -size.height % STRIDE, 0, -size.width % STRIDE, cv2.BORDER_REPLICATE)
        chances = _run(self._finder(), padded)[0, : size.height, : size.width]
        inked = cv2.dilate((chances > INK).astype(np.uint8), np.ones((2, 2), np.uint8))
        boxes = []
        for x, y, width, height, _ in cv2.connectedComponentsWithStats(inked)[2][1:].tolist():
            box = Box(x, y, x + width, y + height)
            if min(width, height) > 3 and chances[box.slices][inked[box.slices] > 0].mean() >= LIKELY:
                margin = MARGIN * (width - 1) * (height - 1) / (2 * (width + height - 2))
                boxes.append(box.padded(round(margin)).overlap(size.box))
        return boxes

    def read(self, rgb: Pixels) -> tuple[str, bool]:
        """One line's text, and whether it is doubtful. The text is empty if it is not legible at all."""
        return self.spell(rgb)[:2]

    def read_lines(self, pictures: Sequence[Pixels]) -> list[Reading]:
        """Pictures of one line each, grey or RGB, read side by side. Stacking them in a batch would gain nothing."""
        if self._threads == 1 or len(pictures) < 2:
            return [self.spell(picture) for picture in pictures]
        with ThreadPoolExecutor(self._threads) as pool:
            return list(pool.map(self.spell, pictures))

    def spell(self, picture: Pixels) -> Reading:
        rgb = picture if picture.ndim == 3 else np.dstack([picture] * 3)
        width = min(WIDEST_LINE, max(2 * STEP, math.ceil(LINE_HEIGHT * rgb.shape[1] / rgb.shape[0])))
        chances = _run(self._reader, cv2.resize(rgb, (width, LINE_HEIGHT), interpolation=cv2.INTER_CUBIC))
        best = chances.argmax(axis=1)
        steps = np.flatnonzero((best != 0) & (np.diff(best, prepend=0) != 0))
        text = "".join(self._letters[index] for index in best[steps]).strip()
        inked = steps[best[steps] != len(self._letters) - 1]
        sureness = chances[inked, best[inked]]
        if not text or sureness.mean() < LEGIBLE:
            return Reading("", True, [])
        silence = np.diff(inked, prepend=0, append=len(best)).max() * STEP / LINE_HEIGHT
        doubtful = sureness.mean() < SURE_LINE or sureness.min() < SURE_LETTER or silence > LONGEST_SILENCE
        xs = (inked + 0.5) * STEP * rgb.shape[1] / width
        return Reading(
            text, bool(doubtful), [(self._letters[index], x) for index, x in zip(best[inked], xs, strict=True)]
        )


@lru_cache(maxsize=1)
def load_ocr(reader: Path | None, threads: int) -> Ocr:
    return Ocr(reader, threads)


def spare_threads(*, recording: bool) -> int:
    """During a recording, half the cores are left to the recorder and to what is being recorded."""
    return min(4, max(1, (os.cpu_count() or 1) // (1 + recording)))


def _network(path: Path, threads: int, *, quantize: bool = False) -> Any:
    import onnxruntime

    from oriel.recognize.quantize import quantized

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    options.enable_cpu_mem_arena = False  # It would keep the memory of the largest input for ever.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        return onnxruntime.InferenceSession(
            quantized(path) if quantize else str(path), options, providers=["CPUExecutionProvider"]
        )
    except Exception:  # noqa: BLE001 - its errors share no base class.
        raise SetupError(
            f"{path} is missing or is not an ONNX model. Check text_model, or reinstall rapidocr."
        ) from None


def _run(network: Any, rgb: Any) -> Any:
    batch = cv2.dnn.blobFromImage(rgb, 1 / 127.5, mean=(127.5, 127.5, 127.5), swapRB=True)
    return network.run(None, {"x": batch})[0][0]
