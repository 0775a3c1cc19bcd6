"""What patches of frames were read as, so that none is read twice. It lasts as long as the process."""

import hashlib
import threading
from collections import OrderedDict
from functools import cache
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np

from oriel.picture.planes import Pixels
from oriel.store.lines import Line

MOST_PATCHES, MOST_PIXELS = 4096, 40_000  # Of a patch that is kept itself. A line has some 8,000.
SLACK = 2  # Pixels by which the box of one line differs from frame to frame.
SAME_SHARE = 0.2  # Of a line's contrast, over 2x2 pixels. Codecs stay under it; another digit or a comma does not.
_BINS, _TRIED = 24, 3


class Memory(Protocol):
    """The lines' boxes are in the patch's own pixels. Safe to share between threads."""

    def recall(self, patch: Pixels) -> list[Line] | None: ...

    def keep(self, patch: Pixels, lines: list[Line]) -> None: ...


class ExactMemory:
    """Knows only the very same pixels, so an answer never depends on what was asked before."""

    def __init__(self) -> None:
        self._lines: OrderedDict[bytes, list[Line]] = OrderedDict()
        self._lock = threading.Lock()

    def recall(self, patch: Pixels) -> list[Line] | None:
        key = _digest(patch)
        with self._lock:
            if key in self._lines:
                self._lines.move_to_end(key)
            return self._lines.get(key)

    def keep(self, patch: Pixels, lines: list[Line]) -> None:
        key = _digest(patch)
        with self._lock:
            self._lines[key] = lines
            if len(self._lines) > MOST_PATCHES:
                self._lines.popitem(last=False)


class LossyMemory:
    """Knows a line again through a codec's noise, wherever it has moved."""

    def __init__(self, exact: ExactMemory) -> None:
        """What `exact` holds saves time, and changes no result."""
        self._exact = exact
        self._entries: dict[int, tuple[Pixels, list[Line]]] = {}
        self._shapes = np.full((MOST_PATCHES, 2), -9, np.int32)
        self._profiles = np.zeros((MOST_PATCHES, _BINS), np.float32)
        self._used, self._asked = np.zeros(MOST_PATCHES, np.int64), 0
        self._lock = threading.Lock()

    def recall(self, patch: Pixels) -> list[Line] | None:
        if patch.size > MOST_PIXELS:
            return self._exact.recall(patch)
        with self._lock:
            self._asked += 1
            alike = np.flatnonzero(abs(self._shapes[:, 1] - patch.shape[1]) <= 2 * SLACK)
            alike = alike[abs(self._shapes[alike, 0] - len(patch)) <= 2 * SLACK]
            for slot in alike[abs(self._profiles[alike] - _profile(patch)).sum(axis=1).argsort()[:_TRIED]].tolist():
                known, lines = self._entries[slot]
                if _is_same(patch, known):
                    self._used[slot] = self._asked
                    return lines
        if (exactly := self._exact.recall(patch)) is not None:
            self.keep(patch, exactly)
        return exactly

    def keep(self, patch: Pixels, lines: list[Line]) -> None:
        self._exact.keep(patch, lines)
        if patch.size > MOST_PIXELS:
            return
        with self._lock:
            self._asked += 1
            slot = int(self._used.argmin())
            self._entries[slot] = patch.copy(), lines
            self._shapes[slot], self._profiles[slot], self._used[slot] = patch.shape, _profile(patch), self._asked


@cache
def exact_memory(model: Path | None, detail: int) -> ExactMemory:
    """The process has one for each way of reading."""
    return ExactMemory()


def _digest(patch: Pixels) -> bytes:
    return hashlib.sha256(str(patch.shape).encode() + patch.tobytes()).digest()


def _profile(patch: Pixels) -> Pixels:
    row = cv2.resize(patch[len(patch) // 4 : len(patch) - len(patch) // 4], (_BINS, 1), interpolation=cv2.INTER_AREA)
    return np.asarray(row[0])


def _is_same(patch: Pixels, known: Pixels) -> bool:
    """The outer pixels are left out, since they may belong to the lines around."""
    inner = patch[1:-1, 1:-1]
    around = cv2.copyMakeBorder(known, SLACK, SLACK, SLACK, SLACK, cv2.BORDER_REPLICATE)
    if min(inner.shape) < 1 or len(inner) > len(around) or inner.shape[1] > around.shape[1]:
        return False
    height, width = inner.shape
    views = (
        around[y : y + height, x : x + width]
        for y in range(len(around) - height + 1)
        for x in range(around.shape[1] - width + 1)
    )
    best = min(views, key=lambda view: cv2.norm(inner, view, cv2.NORM_L1))
    darkest, lightest, *_ = cv2.minMaxLoc(inner)
    return bool(
        cv2.norm(cv2.blur(inner, (2, 2)), cv2.blur(best.copy(), (2, 2)), cv2.NORM_INF)
        <= SAME_SHARE * (lightest - darkest)
    )
