"""`replay` on a world deck: where the walker was, and what came into view or was replaced on the way."""

from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np

from oriel.base.clock import to_seconds
from oriel.looks.context import Call
from oriel.looks.draft import Draft
from oriel.looks.fit import most_that_fit
from oriel.looks.select import ReplayRange
from oriel.looks.stillness import still_stretches
from oriel.looks.views.moments import is_long
from oriel.looks.views.protocol import Compose, Listing, ReplayEntry
from oriel.looks.views.world.changes import Difference, difference, look_alike
from oriel.looks.views.world.handles import sector_of, shown_frame
from oriel.looks.views.world.stored import scan_at
from oriel.looks.views.world.wording import pose_words
from oriel.store import timeline
from oriel.store.timeline import Frame
from oriel.world.scan import Scan

MOST_MOMENTS = 9
SAMPLES = 21  # One a second in the default range.


def replay_walk(call: Call, span: ReplayRange, last: Frame, compose: Compose) -> Draft:
    sector = sector_of(span.region)
    times_us, every_us = _sample_times(call, span)
    frames: list[Frame] = []
    scans: list[Scan] = []
    for frame in _frames_at(call, times_us[:-1], last):
        scan = scan_at(call.store, frame)
        if not scans or not look_alike(scans[-1], scan, sector):
            frames.append(frame)
            scans.append(scan)
    between = cache(lambda before, after: difference(scans[before], scans[after], sector))
    steps = [between(*pair) for pair in pairwise(range(len(scans)))]
    ranked = _ranked(steps)
    every = float(f"{to_seconds(every_us):.2g}")
    notes = [f"sampled every {every:g}s; for a moment's cells, frame ref={call.look_id}t1"]

    def draft_of(count: int) -> Draft:
        entries = []
        for before, index in pairwise([-1, *sorted(ranked[:count])]):
            frame, news = frames[index], between(before, index).words() if before >= 0 else []
            words = "; ".join([pose_words(scans[index].state.pose), *news])
            entries.append(ReplayEntry(max(frame.at_us, span.start_us), "scene", words, sector, shown_frame(frame)))
        left_out = sum(bool(steps[index - 1].swaps) for index in ranked[count:] if index)
        draft = compose(Listing(entries, left_out, notes))
        lines = draft.lines if steps else [*draft.lines, "nothing in view changed"]
        return replace(draft, lines=lines, summary=pose_words(scans[-1].state.pose))

    return draft_of(most_that_fit(call, draft_of, min(MOST_MOMENTS, len(frames)), fewest=1))


def _sample_times(call: Call, span: ReplayRange) -> tuple[list[int], int]:
    """Evenly spread, and how far apart. In a long range, a still stretch takes no longer than one step."""
    start_us = max(span.start_us, span.deck.start_us or 0)
    stills = still_stretches(call, span.deck, start_us, span.end_us, None) if is_long(span) else []
    edges = np.array([start_us, *(edge for still in stills for edge in (still[0], still[-1])), span.end_us])
    lengths = np.diff(edges)
    lengths[1::2] = np.minimum(lengths[1::2], max(1, lengths[::2].sum() // SAMPLES))
    folded = np.append(0, lengths.cumsum())
    times_us = np.interp(np.linspace(0, folded[-1], SAMPLES), folded, edges).astype(int).tolist()
    return sorted([*times_us, *(still[0] for still in stills)]), int(folded[-1]) // (SAMPLES - 1)


def _frames_at(call: Call, times_us: list[int], last: Frame) -> list[Frame]:
    """The distinct frames showing at these times, unless they have been forgotten, and then the last."""
    frames = [timeline.frame_at(call.store, last.deck, at_us) for at_us in times_us]
    found = {frame.at_us: frame for frame in (*frames, last) if frame}
    return [frame for frame in found.values() if frame.source == last.source]


def _ranked(steps: list[Difference]) -> list[int]:
    """The samples, best first: the two ends, where blocks were replaced, where kinds came, and then an even spread."""
    ranked, rest = [*{len(steps): None, 0: None}], set(range(1, len(steps)))

    def worth(index: int) -> tuple[bool, bool, int]:
        step = steps[index - 1]
        return bool(step.swaps), bool(step.came), min(abs(index - other) for other in ranked)

    while rest:
        ranked.append(max(sorted(rest), key=worth))
        rest.remove(ranked[-1])
    return ranked
