"""A live deck's newest frame, handed to readers through memory so that a look never decodes.

It is only a short cut: every frame is indexed first, and a reader that misses it decodes instead. The header is blank
while pixels are being written, and a reader checks it before and after, so no read is torn.
"""

import os
import struct
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from oriel.base.geometry import Box
from oriel.base.memory import memory_file
from oriel.store.files import fleeting_file, open_fleeting

if TYPE_CHECKING:
    from oriel.picture.planes import Picture

_SEEN = struct.Struct("<qq")  # Twice, so that a reader can tell a torn write.
_HEADER = struct.Struct("<qqIIIIB?")  # segment, at_us, luma rows and columns, chroma rows and columns, colours


class NewestFrame:
    """The writer's end of the shared frame."""

    def __init__(self, path: Path) -> None:
        self._file: BinaryIO
        if sys.platform == "linux":
            # Memory with no name: nothing reaches the disk, and nothing is left after a kill.
            self._file = memory_file("oriel-newest")
            os.fchmod(self._file.fileno(), 0o600)
            self.address = f"/proc/{os.getpid()}/fd/{self._file.fileno()}"
        else:
            self._file = fleeting_file(path)
            self.address = str(path)

    def publish(self, segment: int, at_us: int, picture: "Picture", damage: Sequence[Box] | None) -> None:
        """Outside any `damage`, the picture is the same as the last."""
        self._file.seek(0)
        start = self._file.write(bytes(_SEEN.size + _HEADER.size))
        spans = [(box.y0, box.y1) for box in damage] if damage and not picture.subsampled else [(0, len(picture.y))]
        for plane in picture.planes:
            for top, bottom in spans:
                self._file.seek(start + top * plane.shape[1])
                rows = plane[top:bottom]
                self._file.write(rows.data if rows.flags.c_contiguous else rows.tobytes())
            start += plane.size
        self._file.seek(0)
        header = _HEADER.pack(segment, at_us, *picture.y.shape, *picture.cb.shape, *picture.colours)
        self._file.write(_SEEN.pack(at_us, at_us) + header)

    def confirm(self, seen_us: int) -> None:
        """The frame was still current at this time."""
        self._file.seek(0)
        self._file.write(_SEEN.pack(seen_us, seen_us))

    def clear(self) -> None:
        self._file.truncate(0)

    def close(self) -> None:
        self._file.close()


def read_seen(address: str, segment: int, at_us: int) -> int | None:
    """When that frame was last confirmed, if it is the newest."""
    try:
        with open_fleeting(address) as file:
            found = _read_header(file, segment, at_us)
    except OSError:
        return None
    return found[0] if found else None


def read_picture(address: str, segment: int, at_us: int) -> "Picture | None":
    """That frame's pixels, if it is the newest."""
    import numpy as np

    from oriel.picture.planes import Colours, Picture

    try:
        with open_fleeting(address) as file:
            if not (found := _read_header(file, segment, at_us)):
                return None
            luma, chroma, (matrix, full_range) = found[1:3], found[3:5], found[5:]
            y, cb, cr = planes = [np.empty(shape, np.uint8) for shape in (luma, chroma, chroma)]
            whole = all(file.readinto(plane.data) == plane.size for plane in planes)
            if whole and _read_header(file, segment, at_us):
                return Picture(y, cb, cr, Colours(matrix, bool(full_range)))
    except OSError:  # The recorder has just ended, or runs in another container.
        pass
    return None


def _read_header(file: BinaryIO, segment: int, at_us: int) -> tuple[int, ...] | None:
    file.seek(0)
    head = file.read(_SEEN.size + _HEADER.size).ljust(_SEEN.size + _HEADER.size, b"\0")
    seen_us, again = _SEEN.unpack_from(head)
    found_segment, found_at_us, *shape = _HEADER.unpack_from(head, _SEEN.size)
    if (found_segment, found_at_us) != (segment, at_us):
        return None
    return (seen_us if seen_us == again else at_us, *shape)
