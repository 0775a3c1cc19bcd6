"""Turning a decoder's frames into pictures: upright, with square pixels, opaque, and in ordinary range."""

import struct
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple, cast

import av
import cv2
import numpy as np
from av.filter import Graph
from av.sidedata.sidedata import SideDataContainer, Type
from av.video.reformatter import ColorRange
from numpy.typing import NDArray

from oriel.base.geometry import Size
from oriel.picture.hdr import DISPLAY_P3, HDR_TRANSFERS, to_srgb, tone_mapped
from oriel.picture.planes import Colours, Picture, Pixels, plane_pixels, scale_plane
from oriel.picture.transparency import MID_GREY, flattened

_PLANAR = {"yuv420p", "yuvj420p", "yuv444p", "yuvj444p"}


class Orientation(NamedTuple):
    """What makes a stored picture upright, in this order."""

    transpose: bool = False
    mirror: bool = False
    flip: bool = False

    def apply(self, plane: Pixels) -> Pixels:
        if self.transpose:
            plane = cast(Pixels, cv2.transpose(plane))
        if self.mirror or self.flip:
            plane = cast(Pixels, cv2.flip(plane, -1 if self.mirror and self.flip else int(self.mirror)))
        return plane


def orientation_of(frame: av.VideoFrame) -> Orientation:
    """From the frame's display matrix, to the nearest quarter turn. EXIF orientation arrives as one too."""
    if not frame.format.is_planar:
        frame = _without_colour_profile(frame)
    # `frame.side_data` makes a reference cycle, which keeps the pixels until the garbage collector runs.
    matrix = SideDataContainer(frame).get(Type.DISPLAYMATRIX)  # type: ignore[call-arg]
    if matrix is None:
        return Orientation()
    a, b, _, c, d = struct.unpack_from("=5i", matrix)
    return Orientation(True, c < 0, b < 0) if abs(b) > abs(a) else Orientation(False, a < 0, d < 0)


def picture_of(
    frame: av.VideoFrame, aspect: Fraction | float | None = None, turn: Orientation | None = None
) -> Picture:
    """The frame as a player shows it, without a copy where nothing needs doing.

    `aspect` is the shape of a pixel, which the track knows and the frame does not. `turn` overrides the frame's own.
    """
    picture = _stored(frame)
    if frame.color_primaries == DISPLAY_P3 and frame.color_trc not in HDR_TRANSFERS:
        picture = Picture.from_rgb(to_srgb(picture.rgb(), DISPLAY_P3, frame.color_trc))
    if frame.interlaced_frame:
        picture = _each_plane(picture, deinterlace)
    if aspect and (width := max(1, round(frame.width * aspect))) != frame.width:
        picture = _resized(picture, Size(width, frame.height).checked())
    turn = turn or orientation_of(frame)
    return _each_plane(picture, turn.apply) if any(turn) else picture


def rough_luma(frame: av.VideoFrame) -> NDArray[np.uint8] | NDArray[np.uint16]:
    """Enough to tell where a frame has changed: its brightness as stored, in 8 or 10 bits, at the least cost."""
    layout = frame.format
    if layout.name.startswith(("yuv4", "yuvj4", "nv")) and layout.components[0].bits == 8:
        return plane_pixels(frame, 0)
    if layout.name in ("yuv420p10le", "yuv422p10le", "yuv444p10le"):
        plane = frame.planes[0]
        return np.ndarray((plane.height, plane.width), np.uint16, memoryview(plane), strides=(plane.line_size, 2))
    if layout.name in ("bgra", "rgba", "bgr0", "rgb0"):  # Green will do.
        plane = frame.planes[0]
        return np.ndarray((plane.height, plane.width), np.uint8, memoryview(plane), 1, (plane.line_size, 4))
    return _stored(frame).y


def _without_colour_profile(frame: av.VideoFrame) -> av.VideoFrame:
    """PyAV 18 frees a PNG profile's name twice, and crashes, once the frame's side data has been listed."""
    graph = Graph()
    graph.threads = 1
    source = graph.add_buffer(width=frame.width, height=frame.height, format=frame.format, time_base=Fraction(1))
    graph.link_nodes(source, graph.add("sidedata", "mode=delete:type=ICC_PROFILE"), graph.add("buffersink")).configure()
    graph.vpush(frame)
    return graph.vpull()


def _stored(frame: av.VideoFrame) -> Picture:
    layout = frame.format
    if layout.name not in _PLANAR:
        if layout.has_palette or any(component.is_alpha for component in layout.components):
            return Picture.from_rgb(flattened(_packed(frame, "rgba"), MID_GREY))
        if layout.is_rgb or len(layout.components) < 3:
            return Picture.from_rgb(_packed(frame, "rgb24"))
    full_range = frame.color_range == ColorRange.JPEG or layout.name.startswith("yuvj")
    colours = Colours.tagged(frame.colorspace, full_range)
    if frame.color_trc in HDR_TRANSFERS:
        return tone_mapped(_as(frame, "yuv420p10le", full_range), full_range)
    if layout.name not in _PLANAR:
        frame = _as(frame, "yuv420p" if layout.chroma_height(2) == 1 else "yuv444p", full_range)
    return Picture(plane_pixels(frame, 0), plane_pixels(frame, 1), plane_pixels(frame, 2), colours)


def _as(frame: av.VideoFrame, layout: str, full_range: bool) -> av.VideoFrame:
    span = ColorRange.JPEG if full_range else ColorRange.MPEG
    return frame.reformat(format=layout, src_color_range=span, dst_color_range=span, threads=1)


def _packed(frame: av.VideoFrame, layout: str) -> Pixels:
    return cast(Pixels, frame.to_ndarray(format=layout, threads=1))


def _resized(picture: Picture, size: Size) -> Picture:
    chroma = Size((size.width + 1) // 2, (size.height + 1) // 2) if picture.subsampled else size
    cb, cr = scale_plane(picture.cb, chroma), scale_plane(picture.cr, chroma)
    return Picture(scale_plane(picture.y, size), cb, cr, picture.colours)


def _each_plane(picture: Picture, change: Callable[[Pixels], Pixels]) -> Picture:
    return Picture(change(picture.y), change(picture.cb), change(picture.cr), picture.colours)


COMB_CONTRAST = 6  # Above the noise of compression.
_TEETH = np.ones((3, 2), np.uint8)  # A ruled line or the bar of a letter has fewer.
_SURROUND = np.ones((7, 9), np.uint8)


def deinterlace(plane: Pixels) -> Pixels:
    """Where motion has combed the rows, the top field alone. Still parts keep the detail of both."""
    if plane.shape[0] < 3:
        return plane
    above, rows, below = plane[:-2:2], plane[1:-1:2], plane[2::2]
    excess = cv2.max(cv2.subtract(rows, cv2.max(above, below)), cv2.subtract(cv2.min(above, below), rows))
    combed = cv2.dilate(cv2.erode(excess, _TEETH), _SURROUND) > COMB_CONTRAST
    mended = plane.copy()
    np.copyto(mended[1:-1:2], cast(Pixels, cv2.addWeighted(above, 0.5, below, 0.5, 0)), where=combed)
    if plane.shape[0] % 2 == 0:
        np.copyto(mended[-1], plane[-2], where=combed[-1])
    return mended
