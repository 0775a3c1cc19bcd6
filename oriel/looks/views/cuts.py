"""The scenes of a long span. In a game or a montage the detector finds cut after cut, and such a run is one scene."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from oriel.change import params as p
from oriel.picture.sheet import MAX_TILES
from oriel.store.outline import scene_starts
from oriel.store.states import last_pictured
from oriel.store.store import Store


def scene_edges(store: Store, deck: int, times: range) -> list[int]:
    """From the first of these times to just past the last."""
    cuts = [times.start, *scene_starts(store, deck, times.start, times[-1]), times.stop]
    tries = [_without_runs(cuts, quick_us) for quick_us in p.QUICK_CUTS_US]
    edges = next((edges for edges in tries if _count(edges) <= MAX_TILES), tries[0])
    # While there are tiles to spare, a run is parted at its plainest cut, which may be a real one.
    for start_us, end_us in sorted(pairwise(edges), key=lambda pair: pair[0] - pair[1]):
        if _count(edges) >= MAX_TILES - 2:
            break
        if 0 < len(inner := [cut for cut in cuts if start_us < cut < end_us]) <= p.MOST_CUTS:
            edges = sorted([*edges, max(inner, key=lambda cut: _colour_shift(store, deck, cut))])
    return edges


def _without_runs(cuts: Sequence[int], quick_us: int) -> list[int]:
    threes = zip(cuts, cuts[1:], cuts[2:], strict=False)
    return [cuts[0], *(cut for last, cut, next_ in threes if max(cut - last, next_ - cut) >= quick_us), cuts[-1]]


def _count(edges: Sequence[int]) -> int:
    return int((np.diff(edges) >= p.FULL_SCENE_US).sum())


def _colour_shift(store: Store, deck: int, at_us: int) -> float:
    """How far the picture's levels moved, wherever in it they are. A pan moves them little."""
    states = last_pictured(store, deck, at_us - 1), last_pictured(store, deck, at_us)
    thumbnails = [np.frombuffer(state.thumbnail, np.uint8) for state in states if state and state.thumbnail]
    levels = [np.sort(thumbnail.reshape(-1, 3).astype(np.int16), axis=0) for thumbnail in thumbnails]
    return float(abs(levels[0] - levels[-1]).mean()) if levels else 0
