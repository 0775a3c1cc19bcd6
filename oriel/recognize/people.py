"""Whether a picture shows a person. A wrong `no` lets a face leave the machine, so any doubt is `unknown`."""

import logging
import math
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from oriel.base.errors import OrielError
from oriel.base.extras import how_to_add
from oriel.base.geometry import Box, Size
from oriel.picture.planes import Picture, Pixels
from oriel.recognize.detr import PERSON, Detr

MODEL, WEIGHTS_FILE = "facebook/detr-resnet-50", "model.safetensors"
SURE, DOUBTFUL = 0.9, 0.1
# The detector misses people under some 50 px, so photographs are searched in enlarged pieces. See bench/people.py.
PIECE, PIECE_OVERLAP, PIECE_SHOWN, WHOLE_SHOWN = 400, 60, 720, 800
MOST_ZOOM = 5
MOST_PIECES = 12

Detector = Callable[[Pixels], float]
"""The best chance that something in an RGB picture is a person."""
log = logging.getLogger(__name__)

WINDOW = 9
LEAST_CONTRAST = 12  # In levels of grey. Below it is JPEG's noise.
# Print is drawn on a background, so much of any window lies at its darkest or its lightest level.
MOST_BACKGROUND = 0.4
# Half of some square this wide is shaded in a dim webcam picture of 24x18, and seldom in text; see bench/people.py.
PATCH, LEAST_SHADED = 21, 0.5


class Verdict(NamedTuple):
    """What examining a picture for people found."""

    shows_person: Literal["yes", "no", "unknown"]
    reason: str


def examine(picture: Picture, detector: Detector) -> Verdict:
    whole = picture.size.box
    patches = sorted(photo_regions(picture.rgb()), key=lambda patch: -patch.area)
    pieces = list(dict.fromkeys(piece for patch in patches for piece in _pieces(patch, whole)))
    best = 0.0
    for view, side in [(whole, WHOLE_SHOWN), *((piece, PIECE_SHOWN) for piece in pieces[:MOST_PIECES])]:
        best = max(best, detector(_shown(picture.crop(view), side)))
        if best >= SURE:
            return Verdict("yes", f"the detector found a person within {view}, with a score of {best:.2f}")
    if best >= DOUBTFUL:
        return Verdict("unknown", f"the detector found what may be a person, with a score of {best:.2f}")
    if patches:  # It misses a video call's thumbnail on a busy photograph, so there its silence proves nothing.
        return Verdict("unknown", f"the detector found nobody, but a photograph at {patches[0]} may hide a small face")
    return Verdict("no", "the detector found nobody, and no part of the picture looks like a photograph")


def _pieces(patch: Box, whole: Box) -> Iterator[Box]:
    """Squares that cover the patch and a little around it."""
    around = patch.padded(16).overlap(whole)
    side = min(PIECE, max(around.size))
    size = Size(min(side, whole.x1), min(side, whole.y1))
    for y in _starts(around.y0, around.y1, size.height, whole.y1):
        for x in _starts(around.x0, around.x1, size.width, whole.x1):
            yield Box.at(x, y, size)


def _starts(low: int, high: int, side: int, limit: int) -> list[int]:
    if high - low <= side:
        return [min(max(0, (low + high - side) // 2), limit - side)]
    steps = math.ceil((high - low - side) / (PIECE - PIECE_OVERLAP))
    return [int(start) for start in np.linspace(low, high - side, steps + 1)]


def _shown(picture: Picture, side: int) -> Pixels:
    return picture.rendered(picture.size.scaled(min(MOST_ZOOM, side / max(picture.size)))).rgb()


@cache
def load_detector(folder: Path | None) -> Detector:
    """From a folder that the user named, or else from the model hub's cache, which is filled once."""
    try:
        from safetensors import SafetensorError
        from safetensors.numpy import load_file

        path = folder / WEIGHTS_FILE if folder else _downloaded()
    except ImportError:
        raise OrielError(f"Detection needs the extra `people`; {how_to_add('people')}.") from None
    try:
        model = Detr(load_file(path))
        model.chances(np.zeros((32, 32, 3), np.uint8))  # Another model's weights fail here.
    except (OSError, SafetensorError, KeyError, ValueError, TypeError):
        raise OrielError(
            f"{path} is missing or is not the weights of {MODEL}. Set people_model to a folder with its {WEIGHTS_FILE}."
        ) from None
    return lambda rgb: float(model.chances(rgb)[:, PERSON].max())


def _downloaded() -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(MODEL, WEIGHTS_FILE), str):
        return Path(cached)
    log.warning("Downloading the person detector %s from Hugging Face, once (167 MB, Apache-2.0).", MODEL)
    try:
        return Path(hf_hub_download(MODEL, WEIGHTS_FILE))
    except Exception as error:  # noqa: BLE001 - its HTTP libraries' errors share no base class.
        raise OrielError(
            f"{MODEL} could not be downloaded ({type(error).__name__}). Try again, or put its {WEIGHTS_FILE} in a "
            "folder and name that as people_model in oriel.toml."
        ) from None


def photo_regions(rgb: Pixels) -> list[Box]:
    shaded = _shaded(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)).astype(np.float32)
    dense = cv2.blur(shaded, (PATCH, PATCH), borderType=cv2.BORDER_CONSTANT) >= LEAST_SHADED
    joined = cv2.dilate(dense.astype(np.uint8), np.ones((PATCH, PATCH), np.uint8))
    outlines, _ = cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return [Box(x, y, x + width, y + height) for x, y, width, height in map(cv2.boundingRect, outlines)]


def _shaded(grey: NDArray[Any]) -> NDArray[np.bool_]:
    square = np.ones((WINDOW, WINDOW), np.uint8)
    darkest, lightest = cv2.erode(grey, square), cv2.dilate(grey, square)
    contrast = cv2.subtract(lightest, darkest)
    low, high = darkest + contrast // 6, lightest - contrast // 6
    padded = np.pad(grey, WINDOW // 2, mode="edge")
    dark, light = np.zeros_like(grey), np.zeros_like(grey)
    for row, column in np.ndindex(WINDOW, WINDOW):
        neighbour = padded[row : row + grey.shape[0], column : column + grey.shape[1]]
        dark += neighbour <= low
        light += neighbour >= high
    return np.asarray((contrast >= LEAST_CONTRAST) & (np.maximum(dark, light) <= MOST_BACKGROUND * WINDOW**2))
