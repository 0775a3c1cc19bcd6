"""Where two frames differ by more than a codec's noise."""

import cv2
import numpy as np
from numpy.typing import NDArray

from oriel.base.geometry import Box
from oriel.picture.planes import Pixels

NOISE = 24  # Of luma, averaged over 2x2 pixels. The recorder's codec stays under it; a faint stroke does not.


def differing(one: Pixels, other: Pixels) -> NDArray[np.bool_]:
    return np.asarray(cv2.blur(cv2.absdiff(one, other), (2, 2)) > NOISE)


def hull_of(pixels: NDArray[np.bool_]) -> Box:
    x, y, width, height = cv2.boundingRect(pixels.view(np.uint8))
    return Box(x, y, x + width, y + height)
