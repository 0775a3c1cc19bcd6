"""`Picture`: pixels as Y, Cb and Cr planes, the form that codecs take and give, and that scales fastest."""

import threading
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, NamedTuple, cast

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from oriel.base.geometry import Box, Size

# Red and blue luma weights, by the matrix codes of ITU-T H.273 that FFmpeg also uses.
BT709, BT601, BT2020 = 1, 5, 9
_WEIGHTS = {
    BT709: (0.2126, 0.0722),
    4: (0.30, 0.11),
    BT601: (0.299, 0.114),
    7: (0.212, 0.087),
    BT2020: (0.2627, 0.0593),
}


class Colours(NamedTuple):
    matrix: int
    full_range: bool

    @classmethod
    def tagged(cls, matrix: int, full_range: bool) -> "Colours":
        """An untagged video is BT.601, as FFmpeg both writes and reads it."""
        return cls(matrix if matrix in _WEIGHTS else BT601, full_range)

    def from_rgb(self) -> NDArray[np.float64]:
        """The 4x4 affine map from (R, G, B, 1) to (Y, Cb, Cr, 1), all on a scale of 255."""
        red, blue = _WEIGHTS[self.matrix]
        luma = np.array([red, 1 - red - blue, blue])
        luma_span, chroma_span, black = (1, 1, 0) if self.full_range else (219 / 255, 224 / 255, 16)
        cb = (np.array([0, 0, 1]) - luma) / (2 - 2 * blue) * chroma_span
        cr = (np.array([1, 0, 0]) - luma) / (2 - 2 * red) * chroma_span
        return np.array([[*luma * luma_span, black], [*cb, 128], [*cr, 128], [0, 0, 0, 1]])


JPEG_COLOURS = Colours(BT601, full_range=True)


@cache
def conversion(source: Colours, target: Colours) -> NDArray[np.float32]:
    """The 3x4 matrix that takes (Y, Cb, Cr, 1) from `source` to `target`."""
    return (target.from_rgb() @ np.linalg.inv(source.from_rgb()))[:3].astype(np.float32)


Pixels = NDArray[np.uint8]

# OpenCV's workers spin between the short calls made here, which costs more CPU than they save.
cv2.setNumThreads(1)


@dataclass(frozen=True, eq=False)
class Picture:
    """An upright picture with square pixels. Cb and Cr are full size (4:4:4) or half size, rounded up (4:2:0).

    The planes may be views of a decoder's or another picture's memory, so nothing writes to them.
    """

    y: Pixels
    cb: Pixels
    cr: Pixels
    colours: Colours = JPEG_COLOURS

    @classmethod
    def from_bgr(cls, pixels: Pixels) -> "Picture":
        """From an array of BGR or BGRA."""
        y, cr, cb = _split(cv2.cvtColor(pixels, cv2.COLOR_BGR2YCrCb))
        return cls(y, cb, cr)

    @classmethod
    def from_rgb(cls, pixels: Pixels) -> "Picture":
        y, cr, cb = _split(cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb))
        return cls(y, cb, cr)

    @classmethod
    def from_jpeg(cls, jpeg: bytes) -> "Picture":
        return cls.from_bgr(cast(Pixels, cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)))

    @property
    def size(self) -> Size:
        return Size(self.y.shape[1], self.y.shape[0])

    @property
    def planes(self) -> tuple[Pixels, Pixels, Pixels]:
        return self.y, self.cb, self.cr

    @property
    def subsampled(self) -> bool:
        return self.cb.shape != self.y.shape

    def crop(self, box: Box) -> "Picture":
        """The pixels of `box`, which lies inside the picture. A view, unless chroma has to be resampled."""
        if not self.subsampled:
            return Picture(self.y[box.slices], self.cb[box.slices], self.cr[box.slices], self.colours)
        half = Box(box.x0 // 2, box.y0 // 2, (box.x1 + 1) // 2, (box.y1 + 1) // 2)
        cb, cr = self.cb[half.slices], self.cr[half.slices]
        if box.x0 % 2 or box.y0 % 2:
            inside = Box.at(box.x0 % 2, box.y0 % 2, box.size)
            cb, cr = (scale_plane(plane, half.size.scaled(2))[inside.slices] for plane in (cb, cr))
        return Picture(self.y[box.slices], cb, cr, self.colours)

    def rendered(self, size: Size | None = None) -> "Picture":
        """At `size`, in 4:4:4 and JPEG's colours: the form in which pictures are pasted together and encoded."""
        size = size or self.size
        y = scale_plane(self.y, size)
        cb, cr = (_chroma_at(plane, size) for plane in (self.cb, self.cr))
        if self.colours != JPEG_COLOURS:
            y, cb, cr = _split(cv2.transform(cv2.merge((y, cb, cr)), conversion(self.colours, JPEG_COLOURS)))
        return Picture(y, cb, cr)

    def jpeg(self, quality: int = 85) -> bytes:
        options = (
            cv2.IMWRITE_JPEG_QUALITY,
            quality,
            cv2.IMWRITE_JPEG_SAMPLING_FACTOR,
            cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444,
        )
        return cv2.imencode(".jpg", self._converted(cv2.COLOR_YCrCb2BGR), options)[1].tobytes()

    def rgb(self) -> Pixels:
        return self._converted(cv2.COLOR_YCrCb2RGB)

    def _converted(self, code: int) -> Pixels:
        y, cb, cr = self.rendered().planes
        return cast(Pixels, cv2.cvtColor(cv2.merge((y, cr, cb)), code))


def scale_plane(plane: Pixels, size: Size) -> Pixels:
    """Resample with swscale, which filters properly at any ratio and is several times faster at it than OpenCV."""
    if plane.shape == (size.height, size.width):
        return plane
    if min(*plane.shape, *size) < 16:  # swscale refuses to build filters for slivers.
        return cast(Pixels, cv2.resize(plane, size, interpolation=cv2.INTER_AREA))
    scaler = _scaler(threading.get_ident(), plane.shape, size)
    frame = av.VideoFrame.from_numpy_buffer(plane, format="gray")
    return plane_pixels(scaler.reformat(frame, *size, interpolation="BICUBIC", threads=1), 0)


def _chroma_at(plane: Pixels, size: Size) -> Pixels:
    """Down to half size, plain interpolation still takes in every pixel, and in half the time."""
    if size.width < plane.shape[1] <= 2 * size.width and len(plane) <= 2 * size.height:
        return cast(Pixels, cv2.resize(plane, size, interpolation=cv2.INTER_LINEAR))
    return scale_plane(plane, size)


def plane_pixels(frame: av.VideoFrame, index: int) -> Pixels:
    """A view of one 8-bit plane of a frame."""
    plane = frame.planes[index]
    return np.ndarray((plane.height, plane.width), np.uint8, memoryview(plane), strides=(plane.line_size, 1))


@lru_cache(maxsize=12)
def _scaler(thread: int, shape: tuple[int, ...], size: Size) -> VideoReformatter:
    """A scaler keeps its filters between calls, and serves one thread."""
    return VideoReformatter()


def _split(pixels: NDArray[Any]) -> tuple[Pixels, Pixels, Pixels]:
    return cast(tuple[Pixels, Pixels, Pixels], cv2.split(pixels))


def shrunk(plane: Pixels, size: Size) -> Pixels:
    """Halving is OpenCV's fast case, so it goes first, at the cost of an odd row or column."""
    while plane.shape[1] >= 2 * size.width:
        width, height = plane.shape[1] // 2, len(plane)
        if height >= max(2, 2 * size.height - 1):
            plane, height = plane[: height // 2 * 2], height // 2
        plane = np.asarray(cv2.resize(plane[:, : 2 * width], (width, height), interpolation=cv2.INTER_LINEAR), np.uint8)
    return np.asarray(cv2.resize(plane, size, interpolation=cv2.INTER_LINEAR), np.uint8)
