"""Putting something behind transparent pixels, so that lettering of any shade shows."""

from typing import cast

import cv2
import numpy as np

from oriel.picture.planes import Pixels

MID_GREY = 128
BACKDROPS = (255, 0, MID_GREY, 192, 64)
LEAST_CONTRAST, NOISE = 60, 12
SHARP = 24  # A smaller step in opacity is a shadow or a fade, which has no outline to lose.


def flattened(rgba: Pixels, backdrop: int | None = None) -> Pixels:
    """As RGB, on this grey or else on the one that suits it best. What is too like the grey gets a plate behind it."""
    alpha, rgb = cv2.extractChannel(rgba, 3), cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB)
    if alpha.min() == 255:
        return cast(Pixels, rgb)
    luma, rims = cast(Pixels, cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)), _rims(cast(Pixels, alpha))
    ground = _ground(luma, rims, _best_backdrop(luma, rims) if backdrop is None else backdrop)
    behind = cv2.cvtColor(cv2.multiply(ground, cv2.bitwise_not(alpha), scale=1 / 255), cv2.COLOR_GRAY2RGB)
    cv2.multiply(rgb, cv2.cvtColor(alpha, cv2.COLOR_GRAY2RGB), rgb, scale=1 / 255)
    return cast(Pixels, cv2.add(rgb, behind, rgb))


def _rims(alpha: Pixels) -> Pixels:
    """A mask of the solid pixels that border on clear ones. The fringe between them may have any colour."""
    drop = cv2.subtract(alpha, cv2.erode(alpha, _square(2)))
    rise = cv2.subtract(cv2.dilate(alpha, _square(1)), alpha)
    return cast(Pixels, _within(drop, SHARP, 255) & _within(rise, 0, SHARP))


def _best_backdrop(luma: Pixels, rims: Pixels) -> int:
    """The furthest from every shade, rare ones too. White is what most pictures were drawn for, so it wins a tie."""
    weights = np.sqrt(cv2.calcHist([luma], [0], rims, [256], [0, 256]).ravel())

    def loss(grey: int) -> float:
        return float((weights / (abs(np.arange(256) - grey) + 8) ** 2).sum()) / (2 if grey == 255 else 1)

    return min(BACKDROPS, key=loss)


def _ground(luma: Pixels, rims: Pixels, backdrop: int) -> Pixels:
    ground, plate = np.full_like(luma, backdrop), 255 if backdrop <= MID_GREY else 0

    def like(grey: int, contrast: int = LEAST_CONTRAST) -> Pixels:
        return rims & _within(luma, grey - contrast + 1, grey + contrast - 1)

    if (faint := like(backdrop)).any():
        reach = min(16, max(5, min(luma.shape) // 100))
        # Compression makes specks of a legible line a little faint, and a plate for each would break the line up.
        specks = cv2.blur(faint, (6 * reach + 1,) * 2) < cv2.blur(rims, (6 * reach + 1,) * 2) // 2
        faint[specks & (like(backdrop, LEAST_CONTRAST - NOISE) == 0)] = 0
        covered = cv2.erode(cv2.dilate(faint, _square(3 * reach)), _square(2 * reach))  # With no holes between letters.
        ground[(covered > 0) & (cv2.dilate(like(plate), _square(2)) == 0)] = plate
    return ground


def _within(plane: "cv2.typing.MatLike", low: int, high: int) -> Pixels:
    levels = np.arange(256)
    return cast(Pixels, cv2.LUT(plane, np.where((low <= levels) & (levels <= high), 255, 0).astype(np.uint8)))


def _square(reach: int) -> Pixels:
    return np.ones((2 * reach + 1, 2 * reach + 1), np.uint8)
