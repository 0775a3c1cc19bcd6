"""How far the content of a box moved between two pictures. It is told only if the edges that changed bear it out."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from oriel.base.geometry import Box, Size, centred
from oriel.change import params as p
from oriel.picture.planes import Picture, Pixels


class Shift(NamedTuple):
    """A move, in source pixels."""

    right: int
    down: int
    whole: bool
    """Next to nothing else changed."""

    def __str__(self) -> str:
        ways = (("down" if self.down > 0 else "up", self.down), ("right" if self.right > 0 else "left", self.right))
        return " and ".join(f"{way} {abs(pixels)} px" for way, pixels in ways if pixels)

    @property
    def words(self) -> str:
        return f"moved {self}" if self.whole else f"mostly moved {self}"


def shift_between(before: Picture, after: Picture, box: Box) -> Shift | None:
    near = box.padded(2).overlap(after.size.box)
    old, new = before.y[near.slices], after.y[near.slices]
    changed = cv2.absdiff(old, new) > p.POINTER_STEP
    went, came = _edges(old, changed), _edges(new, changed)
    if min(np.count_nonzero(went), np.count_nonzero(came)) < p.SHIFT_EDGES:
        return None
    shares = {
        (right, down): min(
            _followed(went, near, before, after, right, down), _followed(came, near, after, before, -right, -down)
        )
        for right, down in _likeliest(went, came)
    }
    best, *others = sorted(shares, key=shares.__getitem__, reverse=True)
    # Rows that are all alike fit several moves.
    rivals = [one for one in others if max(abs(one[0] - best[0]), abs(one[1] - best[1])) > 2]
    if shares[best] < p.MOSTLY_MOVED or any(shares[one] > 0.99 * shares[best] for one in rivals):
        return None
    return Shift(*best, whole=shares[best] >= p.WHOLLY_MOVED)


def _edges(luma: Pixels, changed: NDArray[np.bool_]) -> NDArray[np.bool_]:
    kernel = np.ones((3, 3), np.uint8)
    near_change = cv2.dilate(changed.view(np.uint8), kernel).view(np.bool_)
    return np.asarray(cv2.morphologyEx(luma, cv2.MORPH_GRADIENT, kernel) > p.STRONG_EDGE) & near_change


def _likeliest(went: NDArray[np.bool_], came: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """The moves that lay the most edges on each other. A wide box is searched where it has the most of them."""
    height, width = went.shape
    rows, columns = (int(np.median(axis)) for axis in np.nonzero(came))
    size = Size(p.SHIFT_WINDOW, max(p.SHIFT_WINDOW, p.SHIFT_WINDOW**2 // width))
    size = size if height > width / 4 else Size(width, height)
    window = centred(Box.at(columns, rows, Size(1, 1)), size, Size(width, height).box)
    padded = [cv2.getOptimalDFTSize(2 * side) for side in window.size[::-1]]
    spectra = []
    for edges in (came, went):
        plane = np.zeros(padded, np.float32)
        plane[window.size.box.slices] = cv2.Laplacian(edges[window.slices].view(np.uint8), cv2.CV_32F)
        spectra.append(cv2.dft(plane, nonzeroRows=window.size.height))
    fits = cv2.idft(cv2.mulSpectrums(spectra[0], spectra[1], 0, conjB=True), flags=cv2.DFT_REAL_OUTPUT)
    fits[0, 0], moves = -np.inf, []
    for _ in range(p.SHIFT_TRIES):
        x, y = cv2.minMaxLoc(fits)[3]
        fits[y, x] = -np.inf
        moves.append((x - padded[1] * (2 * x > padded[1]), y - padded[0] * (2 * y > padded[0])))
    return moves


def _followed(edges: NDArray[np.bool_], box: Box, one: Picture, other: Picture, right: int, down: int) -> float:
    """The share of these edges that the other picture has so far away. Some may have left the box, as in a scroll."""
    kept = box.overlap(box.moved(-right, -down))
    inside = edges[kept.moved(-box.x0, -box.y0).slices]
    count = np.count_nonzero(inside)
    if count < max(p.SHIFT_EDGES, np.count_nonzero(edges) / 4):
        return 0
    same = cv2.absdiff(one.y[kept.slices], other.y[kept.moved(right, down).slices]) <= p.POINTER_STEP
    # Paper matches paper anywhere, so an edge counts only with the pixels around it.
    matched = cv2.erode(same.view(np.uint8), np.ones((3, 3), np.uint8)).view(np.bool_)
    return float(np.count_nonzero(matched & inside) / count)
