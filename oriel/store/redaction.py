"""Credentials that lie across the lines of a page: wrapped, found in pieces, or beside or below their label."""

import re
from collections.abc import Sequence
from functools import lru_cache

from oriel.base.credentials import (
    KEY_HEADING,
    REDACTED,
    Span,
    could_be_value,
    credentials_in,
    is_fragment,
    is_value_of,
    without,
)
from oriel.base.geometry import Box

# In line heights.
PIECE_GAP = 2.5  # Between the pieces of one row.
LABEL_GAP = 30  # From a label to the value at its right,
FIELD_GAP = 2  # and to the value below it.
_AFTER_KEY = re.compile(r"^-|END.*KEY|[@$>]|\b[a-z]{2,} [a-z]{2,}\b")
_STAMP = re.compile(r"\W*(?:\d{4}-\d\d-\d\d|\d\d?:\d\d)")
_credentials_in_row = lru_cache(maxsize=1024)(credentials_in)  # Most rows are as on the page before.


def redacted_lines(boxes: Sequence[Box], texts: Sequence[str]) -> list[str]:
    """The texts without their credentials. Any of them may have been through this before."""
    page = _Page(boxes, texts)
    for row in page.rows():
        page.add(row, " ", _credentials_in_row(" ".join(texts[number] for number in row)))
    for number in sorted(range(len(texts)), key=lambda number: boxes[number].y0):
        page.follow_key(number)
        if is_fragment(texts[number].partition(" ")[0]):
            page.follow_on(number)
    return [page.text(number) for number in range(len(texts))]


def depends_on_neighbours(text: str) -> bool:
    """Whether what stands before or above this line could show that it holds a credential."""
    word = text.partition(" ")[0]
    return is_fragment(word) and not _STAMP.match(text) and (could_be_value(text) or any(map(str.isalpha, word)))


def neighbourhood(box: Box, whole: Box) -> Box:
    """Where the start of a wrapped line, or a label, would be."""
    height = box.size.height
    reach = LABEL_GAP * height
    return Box(box.x0 - reach, box.y0 - FIELD_GAP * height, box.x1 + round(PIECE_GAP * height), box.y1).overlap(whole)


class _Page:
    """Lines, and the spans of each that must go."""

    def __init__(self, boxes: Sequence[Box], texts: Sequence[str]) -> None:
        self._boxes, self._texts = boxes, texts
        self._spans: list[list[Span]] = [[] for _ in texts]
        self._in_key: list[Box] = []  # The last line so far of each private key.

    def text(self, number: int) -> str:
        return without(self._texts[number], self._spans[number])

    def add(self, numbers: Sequence[int], joint: str, spans: Sequence[Span]) -> None:
        """The spans are in these lines, joined."""
        offset = 0
        for number in numbers:
            self._spans[number] += [(start - offset, end - offset) for start, end in spans]
            offset += len(self._texts[number]) + len(joint)

    def rows(self) -> list[list[int]]:
        rows: list[list[int]] = []
        for number, box in sorted(enumerate(self._boxes), key=lambda pair: pair[1].x0):
            row = next((row for row in rows if _is_beside(self._boxes[row[-1]], box, PIECE_GAP)), None)
            if row:
                row.append(number)
            else:
                rows.append([number])
        return rows

    def follow_key(self, number: int) -> None:
        """From a private key's heading down, each line goes until one is plainly something else."""
        box, text = self._boxes[number], self._texts[number]
        if KEY_HEADING.search(text):
            self._in_key.append(box)
        elif over := [upper for upper in self._in_key if _is_above(upper, box)]:
            self._in_key = [upper for upper in self._in_key if upper not in over]
            if not _AFTER_KEY.search(text):
                self._in_key.append(box)
                self._spans[number].append((0, len(text)))

    def follow_on(self, number: int) -> None:
        """Take out the value of a label, or the rest of a credential that began on the line above."""
        box, text = self._boxes[number], self._texts[number]
        lefts = [other for other, place in enumerate(self._boxes) if _is_beside(place, box, LABEL_GAP)]
        aboves = [other for other, place in enumerate(self._boxes) if _is_above(place, box)]
        left = max(lefts, key=lambda other: self._boxes[other].x1, default=None)
        above = min(aboves, key=lambda other: (self._storeys(other, box), self._boxes[other].x0), default=None)
        if any(is_value_of(self._texts[other], text) for other in (left, above) if other is not None):
            self._spans[number].append((0, len(text)))
        elif above is not None and self._wraps(last := self._end_of_row(above), box):
            self._unwrap(last, number)

    def _storeys(self, number: int, below: Box) -> int:
        return round((below.y1 - self._boxes[number].y1) / below.size.height)

    def _end_of_row(self, number: int) -> int:
        for other, box in sorted(enumerate(self._boxes), key=lambda pair: pair[1].x0):
            if _is_beside(self._boxes[number], box, PIECE_GAP):
                number = other
        return number

    def _wraps(self, number: int, below: Box) -> bool:
        """A line that ran out of room is about as long as any near it in its column."""
        height = below.size.height
        near = [box for box in self._boxes if abs(box.x0 - below.x0) < height and abs(box.y0 - below.y0) < 4 * height]
        return self._boxes[number].x1 - below.x0 >= 0.75 * (max(box.x1 for box in near) - below.x0)

    def _unwrap(self, above: int, below: int) -> None:
        head, tail = self._texts[above], self._texts[below]
        crossing = [(start, end) for start, end in credentials_in(head + tail) if start <= len(head) < end]
        if self.text(above).endswith(REDACTED) and (word := re.match(r"[\w+/=.-]+(?![\w@:])", tail, re.ASCII)):
            crossing.append((len(head), len(head) + word.end()))
        self.add([above, below], "", crossing)


def _is_beside(left: Box, right: Box, gap: float) -> bool:
    if left.y1 <= right.y0 or right.y1 <= left.y0:
        return False
    height = min(left.size.height, right.size.height)
    level = abs(left.y0 + left.y1 - right.y0 - right.y1) < height
    return level and left.x0 < right.x0 and -height < right.x0 - left.x1 < gap * height


def _is_above(upper: Box, lower: Box) -> bool:
    height = lower.y1 - lower.y0
    near = upper.y0 + upper.y1 < lower.y0 + lower.y1 - height and lower.y0 - upper.y1 < FIELD_GAP * height
    return near and upper.x0 < lower.x1 and lower.x0 < upper.x1
