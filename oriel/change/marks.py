"""Places that deserve a close look for another reason than their text: what was chosen, clicked or wordless."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from oriel.base.desktop import Click
from oriel.base.geometry import Box, Size
from oriel.change import params as p
from oriel.change.moment import Moment
from oriel.change.timeline import Floats, Timeline, touching


class Mark(NamedTuple):
    """A place to be seen close up in some states, for another reason than its text."""

    box: Box
    came: int
    went: int
    weight: float
    flashed: bool = False


def wordless(timeline: Timeline, moments: Sequence[Moment]) -> Iterator[Mark]:
    """The flashes, and the small changes, that no change of text accounts for."""
    for moment in moments:
        is_small = moment.box.area < p.LARGEST_MARK * moment.frame_size.area
        if (
            not (moment.kind == "flash" or (moment.kind == "local" and is_small))
            or moment.began_us <= timeline.edges_us[0]
        ):
            continue
        first, shown = timeline.state_at(moment.began_us), timeline.state_at(moment.shown_us)
        changing = [(first - 2 <= states) & (states <= shown + 2) for states in (timeline.came, timeline.went)]
        if not touching(timeline.lines["box"][changing[0] | changing[1]], moment.box).any():
            went = len(timeline) if moment.ended_us is None else max(shown + 1, timeline.state_at(moment.ended_us))
            yield Mark(
                moment.box,
                shown,
                went,
                p.MARK * moment.weight * min(1, moment.box.area / p.FULL_MARK) ** 0.5,
                moment.kind == "flash",
            )


def choices_in(timeline: Timeline, weights: Floats) -> list[Mark]:
    """Where the pointer was, or a highlight, just before something larger happened: that is what was chosen.

    It is worth as much as what came of it, by the `weights` of the lines that came and went.
    """
    count, edges_us = len(timeline), timeline.edges_us
    turnover = np.bincount(np.append(timeline.came, timeline.went), np.tile(weights, 2), count + 1)[:count]
    typed = set(timeline.came[timeline.lines["extends"] > 0].tolist())
    choices, since = [], 0
    for state in (state for state in range(1, count) if not timeline.spots[state]):
        spot, since = timeline.spots[state - 1], since if timeline.spots[state - 1] else state
        if spot and state - 1 not in typed and timeline.stays_us[state - 1] < p.CHOICE_US:
            rested, box = state - 1, _with_its_line(timeline, state - 1, spot)
            while (
                rested > since + 1
                and edges_us[state] - edges_us[rested] < p.CHOICE_US / 3
                and (timeline.spots[rested - 1] or box).overlap(box).area
            ):
                rested -= 1
            result = turnover[state : timeline.state_at(int(edges_us[state]) + p.SETTLED_US) + 1].sum()
            choices.append(Mark(box, rested, state, min(p.CHOICE, p.CHOICE_SHARE * result)))
        since = state
    times = edges_us[[choice.went for choice in choices]] / p.CHOICES_APART_US
    crowds = np.exp(-abs(times[:, None] - times)).sum(axis=1).tolist()
    return [choice._replace(weight=choice.weight / crowd) for choice, crowd in zip(choices, crowds, strict=True)]


def clicked(timeline: Timeline, clicks: Sequence[Click]) -> list[Mark]:
    """For each click, what it was on, in the last states before it that had the same text there."""
    times = np.array([click.at_us for click in clicks]) / p.CHOICES_APART_US
    marks = []
    for click, time in zip(clicks, times, strict=True):
        state = timeline.state_at(click.at_us - p.SAMPLE_US)  # Its effect may be stamped before it is.
        spot = Box.at(click.x, click.y, Size(1, 1)).padded(p.CLICK_REACH).overlap(timeline.sizes[state].box)
        there = touching(timeline.lines["box"], spot)
        changes = np.append(timeline.came[there], timeline.went[there])
        shots = np.flatnonzero(timeline.thumbnail_of == timeline.thumbnail_of[state])
        came = max(changes[changes <= state].max(initial=0), shots[0])
        weight = p.CLICK / np.exp(-abs(times - time)).sum()
        marks.append(Mark(_with_its_line(timeline, state, spot), int(came), state + 1, float(weight)))
    return marks


def _with_its_line(timeline: Timeline, state: int, spot: Box) -> Box:
    boxes = timeline.boxes_in(state)
    reach = p.CHOICE_REACH * p.USUAL_TEXT
    near = boxes[touching(boxes, (spot.x0 - reach, spot.y0 - 4, spot.x1 + reach // 4, spot.y1))]
    if not len(near):
        return spot
    apart = (
        abs(near[:, 1] + near[:, 3] - 2 * spot.y0)
        + np.maximum(0, np.maximum(near[:, 0] - spot.x1, spot.x0 - near[:, 2])) / 8
    )
    return spot.union(Box(*near[apart.argmin()].tolist()))
