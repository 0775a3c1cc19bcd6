"""Lines of text as they are quoted and stored."""

from collections.abc import Sequence
from typing import NamedTuple

from oriel.base.geometry import Box
from oriel.store.redaction import redacted_lines


class Line(NamedTuple):
    """A line of text in a frame."""

    box: Box
    text: str
    """Empty where there is writing that could not be made out."""
    doubtful: bool


def with_margin(box: Box, whole: Box) -> Box:
    """The box of a line with these edges. The margin holds its accents and underscores."""
    return box.padded(max(2, round(box.size.height / 4))).overlap(whole)


def core(box: Box) -> Box:
    """A line's box less its margins, which overlap those of its neighbours."""
    margin = min(box.size) // 4
    return Box(box.x0 + margin, box.y0 + margin, box.x1 - margin, box.y1 - margin)


def without_credentials(lines: Sequence[Line]) -> list[Line]:
    texts = redacted_lines([line.box for line in lines], [line.text for line in lines])
    return [line._replace(text=text) for line, text in zip(lines, texts, strict=True)]
