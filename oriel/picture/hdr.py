"""HDR and wide-gamut pictures as an ordinary screen should show them. The constants are ITU-R BT.2100's."""

from functools import cache
from typing import Any, cast

import av
import cv2
import numpy as np
from numpy.typing import NDArray

from oriel.picture.planes import BT709, BT2020, Colours, Picture, Pixels

PQ, HLG = 16, 18  # Transfer codes of ITU-T H.273.
DISPLAY_P3 = 12  # Its code for those primaries.
HDR_TRANSFERS = (PQ, HLG)
WHITE_NITS = 203  # Paper white, by ITU-R BT.2408.
KNEE = 0.5  # Light up to this share of white is kept as it is. All above is eased into what is left.
GAMMA = 2.4
_TOP = 1023
_BAND = 32  # Rows to look up at once, since NumPy widens each index to 8 bytes.
_TO_BT709 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])
_PRIMARIES = {
    BT2020: _TO_BT709,
    DISPLAY_P3: np.array([[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0982]]),
}


def is_unlike_srgb(primaries: int, transfer: int) -> bool:
    return primaries in _PRIMARIES or transfer in HDR_TRANSFERS


def to_srgb(rgb: Pixels, primaries: int, transfer: int) -> Pixels:
    """For a picture that names its colours by code, and not by a profile."""
    lights, signals = _curves(transfer)
    light = cv2.transform(cv2.LUT(rgb, lights), _PRIMARIES.get(primaries, np.eye(3)))
    return np.concatenate([_looked_up(signals, light[top : top + _BAND]) for top in range(0, len(light), _BAND)])


@cache
def _curves(transfer: int) -> tuple[NDArray[np.uint16], Pixels]:
    """From 8-bit signal to light, and from light to sRGB's signal."""
    if transfer in HDR_TRANSFERS:
        return _light(transfer)[np.arange(256) * _TOP // 255], _encoded()
    signal = np.linspace(0, 1, 256)
    light = np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4) * 65535
    signals = np.interp(np.arange(65536), light, np.arange(256))
    return np.rint(light).astype(np.uint16), np.rint(signals).astype(np.uint8)


def tone_mapped(frame: av.VideoFrame, full_range: bool) -> Picture:
    """From 10-bit 4:2:0. Colour is mapped at the size of the chroma planes, and luma's detail is then put back."""
    y, cb, cr = (
        np.ndarray((plane.height, plane.width), np.uint16, memoryview(plane), strides=(plane.line_size, 2))
        for plane in frame.planes
    )
    coarse_y = cv2.resize(y, cb.shape[::-1], interpolation=cv2.INTER_LINEAR)
    colours = Colours(BT709 if frame.colorspace == BT709 else BT2020, full_range)
    light = _looked_up(_light(frame.color_trc), cv2.transform(cv2.merge((coarse_y, cb, cr)), _to_signal(colours)))
    if frame.color_primaries != BT709:
        light = cv2.transform(light, _TO_BT709)
    coarse = Picture.from_rgb(_looked_up(_encoded(), light))
    greys = _greys(frame.color_trc, full_range)
    tint = cv2.subtract(coarse.y, _looked_up(greys, coarse_y), dtype=cv2.CV_16S)
    tint = cv2.resize(tint, y.shape[::-1], interpolation=cv2.INTER_LINEAR)
    return Picture(cast(Pixels, cv2.add(_looked_up(greys, y), tint, dtype=cv2.CV_8U)), coarse.cb, coarse.cr)


def _looked_up(table: NDArray[Any], values: NDArray[Any]) -> NDArray[Any]:
    return table.take(values, mode="clip")


@cache
def _to_signal(colours: Colours) -> NDArray[np.float64]:
    """The affine map from 10-bit Y, Cb and Cr to 10-bit R, G and B."""
    return cast(NDArray[np.float64], np.linalg.inv(colours.from_rgb())[:3] / [4, 4, 4, 1] * _TOP / 255)


@cache
def _light(transfer: int) -> NDArray[np.uint16]:
    """For each 10-bit signal, the light to show, on a scale of 65535."""
    signal = np.linspace(0, 1, _TOP + 1)
    light = (_pq_nits(signal) if transfer == PQ else _hlg_nits(signal)) / WHITE_NITS
    over = np.maximum(light - KNEE, 0) / (1 - KNEE)
    eased = np.minimum(light, KNEE) + (1 - KNEE) * over / (1 + over)
    return cast(NDArray[np.uint16], np.rint(eased * 65535).astype(np.uint16))


@cache
def _encoded() -> Pixels:
    return np.rint(np.linspace(0, 1, 65536) ** (1 / GAMMA) * 255).astype(np.uint8)


@cache
def _greys(transfer: int, full_range: bool) -> Pixels:
    """For each 10-bit luma, what becomes of it where there is no colour."""
    signal = np.arange(_TOP + 1) if full_range else (np.arange(_TOP + 1) - 64) * _TOP // 876
    return _looked_up(_encoded(), _looked_up(_light(transfer), signal))


def _pq_nits(signal: NDArray[Any]) -> NDArray[Any]:
    root = signal ** (1 / 78.84375)
    ratio = np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
    return np.asarray(10000 * ratio ** (1 / 0.1593017578125))


def _hlg_nits(signal: NDArray[Any]) -> NDArray[Any]:
    scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    return np.asarray(1000 * scene**1.2)
