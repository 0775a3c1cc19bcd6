"""Sizes and rectangles in whole pixels, and boxes as people and models write them."""

import math
import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

from oriel.base.errors import OrielError
from oriel.base.text import quoted

MAX_SIDE = 8192
MAX_STILL_AREA, MAX_STILL_SIDE = 100_000_000, 1_000_000  # FFmpeg cannot hold a sliver that is much longer.


class Point(NamedTuple):
    """A pixel, or a place on a desktop."""

    x: int
    y: int

    def __str__(self) -> str:
        return f"{self.x},{self.y}"


class Size(NamedTuple):
    width: int
    height: int

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"

    @property
    def area(self) -> int:
        return self.width * self.height

    @property
    def box(self) -> "Box":
        return Box(0, 0, self.width, self.height)

    def scaled(self, factor: float) -> "Size":
        return Size(max(1, round(self.width * factor)), max(1, round(self.height * factor)))

    def fitted(self, room: "Size") -> "Size":
        """The largest size of this shape inside `room`, never enlarged."""
        return self.scaled(min(1, room.width / self.width, room.height / self.height))

    def checked(self, *, still: bool = False) -> "Size":
        """This size, unless it is past what Oriel takes in."""
        if still:
            if not 0 < self.area <= MAX_STILL_AREA or max(self) > MAX_STILL_SIDE:
                limits = f"{MAX_STILL_AREA // 10**6} megapixels, and {MAX_STILL_SIDE:,} px a side"
                raise OrielError(f"The picture is {self}; a still may have {limits}. Scale it down.")
        elif not 0 < min(self) <= max(self) <= MAX_SIDE:
            raise OrielError(f"The picture is {self}; each side must be 1 to {MAX_SIDE} px. Use another size.")
        return self


class Box(NamedTuple):
    """A rectangle that includes x0 and y0, and ends just before x1 and y1."""

    x0: int
    y0: int
    x1: int
    y1: int

    def __str__(self) -> str:
        return f"{self.x0},{self.y0},{self.x1},{self.y1}"

    @classmethod
    def at(cls, x: int, y: int, size: Size) -> "Box":
        return cls(x, y, x + size.width, y + size.height)

    @classmethod
    def covering(cls, x0: float, y0: float, x1: float, y1: float) -> "Box":
        """The smallest box of whole pixels around these edges."""
        slack = 1e-6  # Float error must not add a pixel.
        return cls(math.floor(x0 + slack), math.floor(y0 + slack), math.ceil(x1 - slack), math.ceil(y1 - slack))

    @property
    def size(self) -> Size:
        x0, y0, x1, y1 = self
        return Size(x1 - x0 if x1 > x0 else 0, y1 - y0 if y1 > y0 else 0)

    @property
    def area(self) -> int:
        x0, y0, x1, y1 = self
        return (x1 - x0) * (y1 - y0) if x1 > x0 and y1 > y0 else 0

    @property
    def slices(self) -> tuple[slice, slice]:
        """Rows and columns, to index an array with."""
        return slice(self.y0, self.y1), slice(self.x0, self.x1)

    @property
    def centre(self) -> Point:
        return Point((self.x0 + self.x1) // 2, (self.y0 + self.y1) // 2)

    def holds(self, point: Point) -> bool:
        return self.x0 <= point.x < self.x1 and self.y0 <= point.y < self.y1

    def without(self, other: "Box") -> list["Box"]:
        """The parts that `other` leaves bare."""
        if not (cut := self.overlap(other)).area:
            return [self]
        above, below = self._replace(y1=cut.y0), self._replace(y0=cut.y1)
        left, right = cut._replace(x0=self.x0, x1=cut.x0), cut._replace(x0=cut.x1, x1=self.x1)
        return [part for part in (above, below, left, right) if part.area]

    def overlap(self, other: "Box") -> "Box":
        """What both boxes cover; its area is 0 if they are apart."""
        (x0, y0, x1, y1), (left, top, right, bottom) = self, other  # It is called too often for `min` and `max`.
        x0, y0 = x0 if x0 > left else left, y0 if y0 > top else top
        x1, y1 = x1 if x1 < right else right, y1 if y1 < bottom else bottom
        return Box(x0, y0, x1 if x1 > x0 else x0, y1 if y1 > y0 else y0)

    def union(self, other: "Box") -> "Box":
        return Box(min(self.x0, other.x0), min(self.y0, other.y0), max(self.x1, other.x1), max(self.y1, other.y1))

    def moved(self, dx: int, dy: int) -> "Box":
        return Box(self.x0 + dx, self.y0 + dy, self.x1 + dx, self.y1 + dy)

    def padded(self, margin: int) -> "Box":
        return Box(self.x0 - margin, self.y0 - margin, self.x1 + margin, self.y1 + margin)

    def mapped(self, origin: "Box", target: "Box") -> "Box":
        """Where this box lands when `origin` is stretched onto `target`."""
        sx, sy = target.size.width / origin.size.width, target.size.height / origin.size.height
        x0, y0, x1, y1 = self.moved(-origin.x0, -origin.y0)
        return Box.covering(x0 * sx, y0 * sy, x1 * sx, y1 * sy).moved(target.x0, target.y0)


_SPANS = {"left": (0, 50), "": (25, 75), "right": (50, 100), "top": (0, 50), "bottom": (50, 100)}
_WORDS = {"upper": "top", "lower": "bottom", "center": "", "centre": "", "middle": ""}
_NUMBER = r"-?(?:[0-9]{1,9}(?:\.[0-9]*)?|\.[0-9]+)"
_CORNERS = ",".join(f"{name}[:=]([^,]+)" for name in ("x0", "y0", "x1", "y1"))


@dataclass(frozen=True)
class Region:
    """A box as it was written. The pointer and windows have no edges until they are looked up at some time."""

    edges: tuple[float, float, float, float]
    unit: Literal["picture", "percent", "native", "pointer", "window"]
    title: str = ""
    """Of a window other than the front one."""

    @property
    def is_on_desktop(self) -> bool:
        return self.unit in ("pointer", "window")

    def __str__(self) -> str:
        if self.is_on_desktop:
            return f"window:{quoted(self.title)}" if self.title else self.unit
        edges = ",".join(f"{edge:g}{'%' * (self.unit == 'percent')}" for edge in self.edges)
        return f"native:{edges}" if self.unit == "native" else edges

    def box(self, whole: Box) -> Box:
        """In pixels; percentages are of `whole`."""
        if self.is_on_desktop:
            raise OrielError(f"box={self} moves about, and this needs a fixed box. Give native: or percentages.")
        if self.unit != "percent":
            return Box.covering(*self.edges)
        x0, y0, x1, y1 = (edge / 100 for edge in self.edges)
        width, height = whole.size
        return Box.covering(x0 * width, y0 * height, x1 * width, y1 * height).moved(whole.x0, whole.y0)


def parse_region(value: object) -> Region:
    text = str(value).strip().strip("\"'").lower()
    if named := _on_desktop(text) or _named_region(text):
        return named
    native, bare = text.startswith("native"), text.removeprefix("native").lstrip(": ")
    # Only corners in this order: x,y,width,height would be another box.
    if corners := re.fullmatch(_CORNERS, re.sub(r"[\s{}'\"]", "", bare)):
        bare = ",".join(corners.groups())
    parts = re.split(r"[,;\s]+", re.sub(r"[\[\]()'\"]|px", " ", bare.replace(" %", "%")).strip(", "))
    percent = {part.endswith("%") for part in parts if part != "0"}
    numbers = [part.removesuffix("%") for part in parts]
    if len(parts) != 4 or len(percent) > 1 or not all(re.fullmatch(_NUMBER, number) for number in numbers):
        raise OrielError(
            f"box={quoted(text)} is not a box. Give x0,y0,x1,y1 in the pixels of a ref's picture, as percentages "
            "(50%,0%,100%,25%) or as native:x0,y0,x1,y1, a name like top-left, pointer, window or window:TITLE."
        )
    x0, y0, x1, y1 = (float(number) for number in numbers)
    region = Region((x0, y0, x1, y1), "percent" if percent == {True} else "native" if native else "picture")
    if region.unit == "picture" and min(x0, y0) >= 0 and max(x1, y1) <= 1 and any(edge % 1 for edge in region.edges):
        region = Region((x0 * 100, y0 * 100, x1 * 100, y1 * 100), "percent")  # Fractions: no one means part of a pixel.
    if x1 <= x0 or y1 <= y0:
        raise OrielError(f"box={region} is empty. Give two corners, x0,y0,x1,y1, with x1 above x0 and y1 above y0.")
    return region


def _on_desktop(text: str) -> Region | None:
    if text in ("pointer", "cursor", "mouse"):
        return Region((0, 0, 0, 0), "pointer")
    found = re.fullmatch(r"(?:(?:front|active)[-_ ])?window(?: ?[:=](.*))?", text, re.DOTALL)
    return Region((0, 0, 0, 0), "window", " ".join((found[1] or "").strip(" \"'").split())) if found else None


def _named_region(text: str) -> Region | None:
    if text in ("all", "full", "whole"):
        return Region((0, 0, 100, 100), "percent")
    text = re.sub(r"[-_ ](half|corner|side)$", "", re.sub(r"^(top|bottom)(left|right)", r"\1-\2", text))
    words = [_WORDS.get(word, word) for word in re.split(r"[-_ ]+", text)]
    across = [word for word in words if word in ("left", "right")]
    down = [word for word in words if word in ("top", "bottom")]
    if not text or len(words) > 2 or len(across) > 1 or len(down) > 1 or not all(word in _SPANS for word in words):
        return None
    # A side alone is that half; with `center`, the middle of that half.
    other = (0, 100) if words == across + down else _SPANS[""]
    (x0, x1), (y0, y1) = (_SPANS[side[0]] if side else other for side in (across, down))
    return Region((x0, y0, x1, y1), "percent")


def centred(box: Box, least: Size, whole: Box) -> Box:
    """`box`, grown evenly to at least this size, and moved into `whole`."""
    width, height = (min(most, max(own, side)) for own, side, most in zip(box.size, least, whole.size, strict=True))
    x = min(max(whole.x0, (box.x0 + box.x1 - width) // 2), whole.x1 - width)
    y = min(max(whole.y0, (box.y0 + box.y1 - height) // 2), whole.y1 - height)
    return Box.at(x, y, Size(width, height))
