"""Reading order: down each column or window in turn, and never across the gutter between two."""

from collections.abc import Sequence
from statistics import median

from oriel.base.geometry import Box
from oriel.store.lines import Line, core

GUTTER = 1.2  # In line heights. Narrower gaps are spaces within a line.


def in_reading_order(lines: Sequence[Line]) -> list[Line]:
    if len(lines) < 2:
        return list(lines)
    parts = _columns(lines)
    if len(parts) == 1:
        parts = _storeys(_split(lines, axis=1, gap=0))
    if len(parts) == 1:
        return sorted(lines, key=lambda line: line.box.x0 if _in_one_row(lines) else line.box.y0)
    return [line for part in parts for line in in_reading_order(part)]


def continues(above: Box, below: Box) -> bool:
    """Whether a line is the next of a paragraph, so that it needs no position of its own."""
    height = above.size.height
    return abs(below.x0 - above.x0) < height / 2 and above.y0 + height / 2 < below.y0 < above.y1 + height * 0.7


def _columns(lines: Sequence[Line]) -> list[list[Line]]:
    return _split(lines, axis=0, gap=GUTTER * median(line.box.size.height for line in lines))


def _storeys(rows: list[list[Line]]) -> list[list[Line]]:
    """Rows stay together for as long as a gutter runs through them all. A heading across columns ends that."""
    storeys = rows[:1]
    for row in rows[1:]:
        if len(_columns(joined := storeys[-1] + row)) > 1:
            storeys[-1] = joined
        else:
            storeys.append(row)
    return storeys


def _split(lines: Sequence[Line], axis: int, gap: float) -> list[list[Line]]:
    """Part the lines wherever an empty strip of this breadth runs right through them."""
    parts: list[list[Line]] = []
    reach = 0
    for box, line in sorted(((core(line.box), line) for line in lines), key=lambda pair: pair[0][axis]):
        if not parts or box[axis] - reach >= gap:
            parts.append([])
        parts[-1].append(line)
        reach = max(reach, box[axis + 2])
    return parts


def _in_one_row(lines: Sequence[Line]) -> bool:
    return max(core(line.box).y0 for line in lines) < min(core(line.box).y1 for line in lines)
