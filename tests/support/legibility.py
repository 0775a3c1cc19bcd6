"""Whether a text can be read on a sheet."""

from typing import NamedTuple

import cv2
import numpy as np

from tests.support.planted.reading import engine


class Line(NamedTuple):
    """A line that OCR read, and its edges."""

    text: str
    left: float
    top: float
    right: float
    bottom: float


def legible(jpeg: bytes, answers: list[str]) -> list[bool]:
    """Whether OCR finds each answer, with at most a tenth of its letters and digits wrong. It may wrap."""
    read = engine()(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR))
    lines = [Line(_plain(text), *read.boxes[n].min(0), *read.boxes[n].max(0)) for n, text in enumerate(read.txts or ())]
    return [_found(_plain(answer), lines) for answer in answers]


def _plain(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def _found(answer: str, lines: list[Line]) -> bool:
    letters, allowed, steps = np.array([*answer]), len(answer) // 10, np.arange(len(answer) + 1)
    pieces = {answer[first : first + 3] for first in range(max(1, len(answer) - 2))}

    def reads_on(line: Line, edits: np.ndarray, path: tuple[Line, ...]) -> bool:
        # edits[n] is the fewest that turn what was last read into the answer's first n letters.
        for letter in line.text:
            start = edits[0] + 1 if path else 0
            edits = np.append(start, np.minimum(edits[:-1] + (letters != letter), edits[1:] + 1))
            edits = np.minimum.accumulate(edits - steps) + steps
            if edits[-1] <= allowed:
                return True
            if edits.min() > allowed:
                return False
        path = (*path, line)
        return any(reads_on(other, edits, path) for other in lines if other not in path and _follows(line, other))

    starts = (line for line in lines if line.text in answer or any(piece in line.text for piece in pieces))
    return any(reads_on(line, steps, ()) for line in starts)


def _follows(line: Line, other: Line) -> bool:
    """Whether `other` is just to the right of `line`, or just under it."""
    height = line.bottom - line.top
    drop = (other.top + other.bottom - line.top - line.bottom) / 2
    if abs(drop) < height / 2:
        return -height < other.left - line.right < 2 * height
    return drop > 0 and other.top - line.bottom < height and other.left < line.right and line.left < other.right
