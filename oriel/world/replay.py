"""`replay` on a world deck: where the walker was, and what came into view or was replaced on the way."""

from functools import cache
from itertools import pairwise

import numpy as np

from oriel.base.clock import stamp, to_seconds, to_us
from oriel.looks.arguments import ReplayArguments
from oriel.looks.context import Call
from oriel.looks.draft import Draft
from oriel.looks.fitting import longest
from oriel.looks.notes import window_notes
from oriel.looks.select import Instant, select_frame, shown_name
from oriel.looks.worlds import is_world
from oriel.store import timeline
from oriel.store.sessions import Deck
from oriel.store.timeline import Frame
from oriel.world.answers import panel_of, sector_of
from oriel.world.changes import Difference, difference, look_alike
from oriel.world.reading import scan_at
from oriel.world.scan import Scan
from oriel.world.wording import pose_words

MOST_MOMENTS = 9
SAMPLES = 21  # One a second in the default window.


def replay(call: Call, arguments: ReplayArguments, instant: Instant, deck: Deck) -> Draft:
    start_us, sector = max(0, instant.at_us - to_us(arguments.seconds)), sector_of(arguments.box)
    times_us = np.linspace(max(start_us, deck.start_us or 0), instant.at_us, SAMPLES).astype(int).tolist()
    frames: list[Frame] = []
    scans: list[Scan] = []
    for frame in _frames_at(call, deck, times_us):
        scan = scan_at(call.store, frame)
        if not scans or not look_alike(scans[-1], scan, sector):
            frames.append(frame)
            scans.append(scan)
    between = cache(lambda before, after: difference(scans[before], scans[after], sector))
    steps = [between(*pair) for pair in pairwise(range(len(scans)))]
    ranked = _ranked(steps)
    notes = window_notes(call, instant, deck, start_us)
    every = to_seconds((times_us[-1] - times_us[0]) // (SAMPLES - 1))
    notes.append(f"sampled every {every:.2g}s; for a moment's cells, frame ref={call.look_id}t1")

    def draft_of(count: int) -> Draft:
        chosen, lines, tiles, panels = sorted(ranked[:count]), [], [], []
        for number, (before, index) in enumerate(pairwise([-1, *chosen]), 1):
            ref, at_us = f"{call.look_id}t{number}", max(frames[index].at_us, start_us)
            news = between(before, index).words() if before >= 0 else []
            lines.append(f"{ref} {stamp(at_us)} {'; '.join([pose_words(scans[index].state.pose), *news])}")
            tiles.append({"ref": ref, "at": to_seconds(at_us), "kind": "scene", "box": [*sector]})
            panels.append(panel_of(frames[index], handle=f"t{number}"))
        untold = sum(bool(steps[index - 1].swaps) for index in ranked[count:] if index)
        return Draft(
            shown_name(deck.name),
            f"session {instant.session.id} from {stamp(start_us)} to {stamp(instant.at_us)}",
            lines=[*lines, *["nothing in view changed"] * (not steps)],
            notes=[*notes, *[f"{untold} more left out; narrow seconds or box"] * bool(untold)],
            panels=panels,
            session=instant.session.id,
            decks=[deck.name],
            at_us=instant.at_us,
            summary=pose_words(scans[-1].state.pose),
            extras={"tiles": tiles},
        )

    return longest(call, draft_of, min(MOST_MOMENTS, len(frames)), fewest=1)


def _frames_at(call: Call, deck: Deck, times_us: list[int]) -> list[Frame]:
    """The distinct frames showing at these times. The last must be there; others may have been forgotten."""
    frames = [timeline.frame_at(call.store, deck, at_us) for at_us in times_us[:-1]]
    found = {frame.at_us: frame for frame in (*frames, select_frame(call, deck, times_us[-1])) if frame}
    return [frame for frame in found.values() if is_world(frame)]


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
