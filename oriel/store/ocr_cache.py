"""The OCR cache: the text of frames, as far as it has been read. It goes with its footage."""

import json
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from oriel.base.geometry import Box, Size
from oriel.store import timeline
from oriel.store.audit import is_removed
from oriel.store.redaction import redacted_lines
from oriel.store.sessions import Deck
from oriel.store.store import Store
from oriel.store.timeline import Frame

CELL = 16
CellMask = NDArray[np.bool_]
_IDEOGRAPH = re.compile("[\u3040-\u30ff\u3400-\u9fff]")
_IDEOGRAPHIC_WORD = re.compile(_IDEOGRAPH.pattern * 2)


class Line(NamedTuple):
    """A line of text in a frame."""

    box: Box
    text: str
    """Empty where there is writing that could not be made out."""
    doubtful: bool
    read_us: int
    """The frame that it was read from. Other frames with the same pixels inherit it."""


@dataclass(frozen=True)
class Page:
    """The text of one frame, as far as it has been read."""

    at_us: int
    size: Size
    lines: list[Line]
    """In reading order."""
    unread: CellMask
    """The squares of the frame about which nothing is known."""

    @classmethod
    def blank(cls, at_us: int, size: Size) -> "Page":
        return cls(at_us, size, [], np.ones(_grid(size), bool))

    def lines_in(self, box: Box) -> list[Line]:
        """Less the icons, which OCR takes for ideographs. One alone is believed only on a page that has more."""
        lines = [line for line in self.lines if core(line.box).overlap(box).area]
        if any(not line.doubtful and _IDEOGRAPHIC_WORD.search(line.text) for line in self.lines):
            return lines
        return [line for line in lines if len(line.text) > 1 + line.doubtful or not _IDEOGRAPH.search(line.text)]

    def unread_in(self, box: Box) -> Box | None:
        """The smallest box around what is unread of this one."""
        rows, columns = cells_of(box)
        ys, xs = np.nonzero(self.unread[rows, columns])
        if not ys.size:
            return None
        edges = Box(*(CELL * int(edge) for edge in (xs.min(), ys.min(), xs.max() + 1, ys.max() + 1)))
        return edges.moved(CELL * columns.start, CELL * rows.start).overlap(box)


def cells_of(box: Box) -> tuple[slice, slice]:
    return slice(box.y0 // CELL, -(-box.y1 // CELL)), slice(box.x0 // CELL, -(-box.x1 // CELL))


def core(box: Box) -> Box:
    """A line's box less its margins, which overlap those of its neighbours."""
    margin = min(box.size) // 4
    return Box(box.x0 + margin, box.y0 + margin, box.x1 - margin, box.y1 - margin)


def nearest_page(store: Store, deck: Deck, at_us: int) -> Page | None:
    sql = """SELECT * FROM pages WHERE deck = ?1 AND at_us IN (
        (SELECT max(at_us) FROM pages WHERE deck = ?1 AND at_us <= ?2),
        (SELECT min(at_us) FROM pages WHERE deck = ?1 AND at_us > ?2)
    ) ORDER BY abs(at_us - ?2) LIMIT 1"""
    if not (row := store._index.row(sql, deck.id, at_us)):
        return None
    size = Size(row["width"], row["height"])
    unread = np.frombuffer(zlib.decompress(row["unread"]), bool).reshape(_grid(size))
    return Page(row["at_us"], size, list(_stored_lines(row["lines"])), unread)


def without_credentials(lines: Sequence[Line]) -> list[Line]:
    texts = redacted_lines([line.box for line in lines], [line.text for line in lines])
    return [line._replace(text=text) for line, text in zip(lines, texts, strict=True)]


@lru_cache(maxsize=16)
def _stored_lines(stored: bytes) -> list[Line]:
    """A store of format 1 holds text as it was read."""
    return without_credentials([Line(Box(*box), *rest) for box, *rest in json.loads(stored)])


def is_stored(store: Store, frame: Frame) -> bool:
    """Ask inside the index transaction that keeps what was read: an erasure then either shows here, or comes later."""
    found = timeline.frame_at(store, frame.deck, frame.at_us)
    gone = is_removed(store, frame.deck.session, frame.deck.name, frame.at_us, frame.at_us)
    return bool(found and found.at_us == frame.at_us and not gone)


def keep_page(store: Store, deck: Deck, page: Page) -> None:
    lines = json.dumps(page.lines, ensure_ascii=False, separators=(",", ":")).encode()
    with store.transaction():
        store._index.run("DELETE FROM pages WHERE deck = ? AND at_us = ?", deck.id, page.at_us)
        unread = zlib.compress(page.unread.tobytes())
        store._index.insert("pages", deck=deck.id, at_us=page.at_us, **page.size._asdict(), unread=unread, lines=lines)


def _grid(size: Size) -> tuple[int, int]:
    return -(-size.height // CELL), -(-size.width // CELL)
