"""Scaling and encoding in bands of rows, so that the next look at a screen redoes only the bands that changed."""

import math
import struct
from dataclasses import dataclass, field
from itertools import cycle, groupby

import cv2

from oriel.base.geometry import Box, Size
from oriel.picture.planes import Picture

BAND = 48  # Rows of the result: whole JPEG blocks, and whole source rows at the usual ratios.
MARGIN = 6  # Rows of the result, beyond the reach of the scaler's filter.
_FRAME_START, _SCAN_START, _RESTART_INTERVAL, _END = b"\xff\xc0", b"\xff\xda", b"\xff\xdd\0\4", b"\xff\xd9"
_RESTARTS = [bytes([0xFF, 0xD0 + number]) for number in range(8)]


@dataclass(frozen=True, eq=False)
class Banded(Picture):
    """A rendering that remembers its source, and the JPEG of each band by its first row and quality."""

    source: Picture = field(kw_only=True)
    encoded: dict[tuple[int, int], bytes] = field(kw_only=True)

    def jpeg(self, quality: int = 85) -> bytes:
        tops = range(0, self.size.height, BAND)
        for top in tops:
            if (top, quality) not in self.encoded:
                self.encoded[top, quality] = _rows(self, top, top + BAND).jpeg(quality)
        return _joined([self.encoded[top, quality] for top in tops], self.size)


def redrawn(source: Picture, size: Size, last: Banded | None) -> Banded:
    """`source.rendered(size)`, with whatever `last` has of it already."""
    if last and (last.source, last.size) == (source, size):
        return last
    tops = range(0, size.height, BAND)
    same = [top for top in tops if _is_unchanged(source, last, top)] if last and _follows(source, size, last) else []
    if not (last and same):
        return Banded(*source.rendered(size).planes, source=source, encoded={})
    y, cb, cr = planes = [plane.copy() for plane in last.planes]
    for kept, run in groupby(tops, same.__contains__):
        if not kept:
            top, *rest = run
            start, end = max(0, top - MARGIN), top + BAND * (1 + len(rest))
            part = _source_rows(source, size, start, end + MARGIN)
            part = part.rendered(Size(size.width, min(size.height, end + MARGIN) - start))
            for plane, pixels in zip(planes, part.planes, strict=True):
                plane[top:end] = pixels[top - start : end - start]
    return Banded(y, cb, cr, source=source, encoded={k: v for k, v in [*last.encoded.items()] if k[0] in same})


def _follows(source: Picture, size: Size, last: Banded) -> bool:
    """A moving picture, which is what 4:2:0 mostly is, has no band to spare."""
    alike = (last.size, last.source.size, last.source.colours) == (size, source.size, source.colours)
    return alike and not (source.subsampled or last.source.subsampled or MARGIN * source.size.height % size.height)


def _is_unchanged(source: Picture, last: Banded, top: int) -> bool:
    new, old = (_source_rows(one, last.size, top - MARGIN, top + BAND + MARGIN) for one in (source, last.source))
    return not any(map(cv2.norm, new.planes, old.planes, cycle([cv2.NORM_INF])))


def _source_rows(source: Picture, size: Size, start: int, end: int) -> Picture:
    return _rows(source, *(row * source.size.height // size.height for row in (max(0, start), end)))


def _rows(picture: Picture, start: int, end: int) -> Picture:
    return picture.crop(Box(0, start, picture.size.width, min(end, picture.size.height)))


def _joined(bands: list[bytes], size: Size) -> bytes:
    """They share their tables, and a JPEG's scan may start afresh at a restart marker."""
    first = bands[0]
    height_at, scan_at = first.rindex(_FRAME_START) + 5, first.rindex(_SCAN_START)
    data_at = scan_at + 2 + int.from_bytes(first[scan_at + 2 : scan_at + 4])
    head = first[:height_at] + struct.pack(">H", size.height) + first[height_at + 2 : scan_at]
    interval = _RESTART_INTERVAL + struct.pack(">H", math.ceil(size.width / 8) * BAND // 8)
    scans = [band[data_at : -len(_END)] + marker for band, marker in zip(bands, cycle(_RESTARTS))]
    return head + interval + first[scan_at:data_at] + b"".join(scans)[: -len(_END)] + _END
