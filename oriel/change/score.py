"""What there is to show of a stretch, and how much each thing is worth.

One idea weighs all text: a line is worth the root of its length, shared with the crowd of lines that look like it and
came when it did. A toast has no such crowd, and neither has a red line in a log. A line of a page has a hundred.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oriel.base.desktop import Click
from oriel.base.geometry import Box
from oriel.change import params as p
from oriel.change.marks import choices_in, clicked, wordless
from oriel.change.moment import Moment
from oriel.change.states import Lines
from oriel.change.timeline import Floats, Integers, Timeline, touching

_CHUNK = 64


class Distinct(NamedTuple):
    """Distinct lines, each with the letters that it brought, when it first came and how long it stayed.

    One that was there already came at minus infinity, and one that has not gone stays for ever.
    """

    lines: Lines
    letters: NDArray[Any]
    came_us: NDArray[Any]
    stay_us: NDArray[Any]
    moved: NDArray[Any]
    """How many known lines in its colours moved as it came, and again as it went."""


@dataclass(frozen=True)
class Subjects:
    """Things to be seen close up: each distinct line, each place pointed at, and each small change with no text.

    The first arrays have an entry for each time that one of them stood in some place.
    """

    subject: Integers
    boxes: Integers
    sizes: Floats
    """The height of its letters, or what stands for that."""
    came: Integers
    went: Integers
    weights: Floats
    """By subject."""
    factors: dict[str, Floats]
    """Of the weights of the lines, which are the first subjects."""
    flashed: NDArray[np.bool_]
    """By subject: it came, and soon went for good."""


def weigh(timeline: Timeline, moments: Sequence[Moment], region: Box | None, clicks: Sequence[Click]) -> Subjects:
    """Only what touches `region` counts."""
    lines, (subject, factors) = timeline.lines, _line_factors(timeline)
    weights = np.prod([*factors.values()], axis=0)
    choices = choices_in(timeline, weights[subject])
    for choice in choices:  # The pointer may hide the very line that it chooses.
        hidden = (timeline.went < choice.went) & (
            timeline.edges_us[timeline.went] > timeline.edges_us[choice.came] - p.CHOICE_US
        )
        if len(rows := np.flatnonzero(hidden & touching(lines["box"], choice.box))):
            weights[subject[rows[np.argmax(timeline.went[rows] - timeline.came[rows])]]] += choice.weight / 2
    marks = [*wordless(timeline, moments), *choices, *clicked(timeline, clicks)]
    usual = np.median(lines["size"]) if len(lines) else p.USUAL_TEXT
    sizes = np.where(lines["clarity"] < 255 * p.SURE_TEXT, np.maximum(usual, lines["size"]), lines["size"])
    sizes = sizes / (1 + p.MESSAGE_ROOM * np.minimum(1, weights[subject] / p.FULL_MESSAGE))
    sizes = np.append(sizes, [max(usual, min(mark.box.size) / p.MARK_LINES) for mark in marks]).astype(np.float32)
    boxes = np.vstack([lines["box"], np.array([mark.box for mark in marks]).reshape(-1, 4)]).astype(np.int64)
    subject = np.append(subject, len(weights) + np.arange(len(marks)))
    came = np.append(timeline.came, [mark.came for mark in marks]).astype(np.int64)
    went = np.append(timeline.went, [mark.went for mark in marks]).astype(np.int64)
    stay_us = np.bincount(subject, timeline.edges_us[went] - timeline.edges_us[came])
    flashed = ~_any(subject, (came == 0) | (went == len(timeline))) & (stay_us <= p.FLASH_US)
    flashed[len(weights) :] &= np.array([mark.flashed for mark in marks], np.bool_)
    weights = np.append(weights, [mark.weight for mark in marks]).astype(np.float32)
    if region:
        weights[~_any(subject, touching(boxes, region))] = 0
    return Subjects(subject, boxes, sizes, came, went, weights, factors, flashed)


def _line_factors(timeline: Timeline) -> tuple[Integers, dict[str, Floats]]:
    """Which distinct line each appearance is, and the factors of each distinct line's weight."""
    lines = timeline.lines
    keys, first, subject = np.unique(lines["key"], return_index=True, return_inverse=True)
    at_start, at_end = _any(subject, timeline.came == 0), _any(subject, timeline.went == len(timeline))
    came_us = np.where(at_start, -np.inf, timeline.edges_us[timeline.came[first]])
    letters, came_us, stay_us = _with_beginnings(timeline, keys, subject, came_us)
    clearest = lines[first]
    np.maximum.at(clearest["clarity"], subject, lines["clarity"])
    distinct = Distinct(clearest, letters, came_us, np.where(at_end, np.inf, stay_us), _moved(timeline, first))
    fate = np.select([at_start & at_end, at_start, at_end], [p.UNCHANGED, p.WENT, p.CAME], 1)
    return subject, {**factors_of(distinct, len(keys)), "fate": fate.astype(np.float32)}


def factors_of(distinct: Distinct, count: int) -> dict[str, Floats]:
    """The factors of the weight of each of the first `count` lines, among them all."""
    lines, letters, _, stay_us, moved = distinct
    factors = {
        "length": np.sqrt(np.minimum(letters, p.LONGEST_LINE)) * np.minimum(1, letters / p.SHORT_LINE),
        "clarity": lines["clarity"] / 255,
        "stay": np.minimum(1, stay_us / p.READABLE_US) ** 2 * np.minimum(1, stay_us / p.LONG_STAY_US) ** p.STAY_POWER,
    }
    crowd, page = _crowd(distinct, np.prod([*factors.values()], axis=0, dtype=np.float32), count)
    crowd += p.MOVED * moved[:count]
    brief = np.where(np.isfinite(distinct.came_us), p.BRIEF / (1 + (stay_us / p.BRIEF_US) ** 4), 0)[:count]
    sentence = np.sqrt(np.clip(letters[:count] / p.SENTENCE, 1, 3))  # It needs a wide tile, and is of no use in part.
    alone = p.ALONE * (1 + brief) * sentence
    shared = p.CROWDED / (1 + crowd / p.MESSAGE) + alone / (1 + (crowd / p.MESSAGE) ** 2)
    # Output is read from its end: the last line of a block that then stood still is what it came to.
    pause_us = np.where(_ends_a_block(distinct), np.minimum(_pauses(distinct), stay_us), 0)
    last = p.LAST_LINE * np.minimum(1, pause_us / p.LONG_PAUSE_US) ** p.PAUSE_POWER * (pause_us >= p.READABLE_US)
    factors["crowd"] = np.maximum(shared, (last / np.maximum(factors["length"], p.SHORT_LINE - 1))[:count])
    factors["colours"] = 1 - p.PAGE_COLOURS * page / (page + p.PAGE)
    return {name: np.asarray(factor[:count], np.float32) for name, factor in factors.items()}


def letters_of(lines: Lines) -> Floats:
    return np.asarray((lines["box"][:, 2] - lines["box"][:, 0]) / lines["size"] / p.LETTER_WIDTH)


def _any(subject: Integers, holds: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """For each subject, whether this holds of any of its appearances."""
    return np.bincount(subject, holds) > 0


def _with_beginnings(
    timeline: Timeline, keys: NDArray[np.uint32], subject: Integers, came_us: NDArray[Any]
) -> tuple[Floats, NDArray[Any], NDArray[Any]]:
    """The letters that each line brought, when, and its time on show. A typed line takes over from its beginnings."""
    at_start, came_us = ~np.isfinite(came_us), came_us.copy()
    lines, letters = timeline.lines, np.zeros(len(keys), np.float32)
    stay_us = np.bincount(subject, timeline.edges_us[timeline.went] - timeline.edges_us[timeline.came])
    whole = letters_of(lines)
    own = whole * np.where(timeline.came == 0, 1, lines["novelty"] / 255)
    np.maximum.at(letters, subject, own)
    parents = np.minimum(np.searchsorted(keys, lines["extends"]), len(keys) - 1)
    grown = np.flatnonzero((keys[parents] == lines["extends"]) & (parents != subject))
    # Typing makes a line longer. One that has words and grows much taller has met something else, as in a fade.
    heights, was = lines["box"][:, 3] - lines["box"][:, 1], np.unique(subject, return_index=True)[1][parents[grown]]
    grown = grown[(heights[grown] < p.GROWN_TALLER * heights[was]) | (whole[was] < p.SENTENCE / 2)]
    for row in grown[~at_start[parents[grown]]].tolist():
        child, parent = subject[row], parents[row]
        letters[child] = min(whole[row], max(letters[child], own[row] + letters[parent]))
        stay_us[child] = max(stay_us[child], stay_us[parent] + p.SAMPLE_US)
        if letters[parent] > own[row]:  # A line of a page stays in its crowd when the pointer touches it.
            came_us[child] = min(came_us[child], came_us[parent])
    letters[np.bincount(parents[grown], minlength=len(keys)) >= np.bincount(subject)] = 0
    return letters, came_us, stay_us


def _moved(timeline: Timeline, first: Integers) -> Integers:
    colours = timeline.lines["colours"].astype(np.int64)
    tinted = abs(colours[:, 4:] - colours[:, 1:3]).max(axis=1) > p.INK_APART / 2
    looks = tinted * 16 + (colours[:, 0] + 4) // 20
    groups = np.unique((timeline.came * (len(timeline) + 1) + timeline.went) * 32 + looks, return_inverse=True)[1]
    again = np.bincount(groups) - np.bincount(groups[first], minlength=groups.max(initial=-1) + 1)
    return np.asarray(again[groups[first]])


def _crowd(distinct: Distinct, mass: Floats, count: int) -> tuple[Floats, Floats]:
    """For each of the first lines, the mass of those that look like it: that came at about its time, and in all."""
    lines, _, came_us, stay_us, _ = distinct
    first_us = came_us[np.isfinite(came_us)].min(initial=2**62)
    times = np.maximum(-9, (came_us - first_us) / p.CROWD_US).astype(np.float32)
    stays = (np.minimum(stay_us / p.LONG_STAY_US, 1) / p.STAY_APART).astype(np.float32)
    events = np.where(
        np.isfinite(stay_us) & np.isfinite(came_us), times + 7 * np.minimum(stay_us, 1e9) / p.CROWD_US, np.nan
    )
    colours = lines["colours"][:, [0, 1, 2, 4, 5]] / np.repeat([p.PAPER_APART, p.INK_APART], (3, 2))
    colours = (colours - colours[:1].sum(axis=0)).astype(np.float32)
    looks = np.column_stack(
        [
            colours,
            np.log(lines["size"], dtype=np.float32) / p.SIZE_APART,
            lines["box"][:, 0] / np.float32(p.PLACE_APART),
        ]
    )
    crowd, order = np.zeros(count, np.float32), np.argsort(times[:count])
    for start in range(0, count, _CHUNK):
        rows = order[start : start + _CHUNK]
        near = np.flatnonzero((times > times[rows[0]] - 3) & (times < times[rows[-1]] + 3))
        apart = _squared_distances(looks[rows], looks[near]) + abs(times[rows, None] - times[near])
        alike = np.exp(-apart - abs(stays[rows, None] - stays[near]))
        # Whatever came and went in the very same frames is part of the same page, however it looks.
        alike[(events[rows, None] == events[near]) & (alike < p.SAME_PAGE)] = p.SAME_PAGE
        crowd[rows] = alike @ mass[near] - mass[rows]
    step = max(1, len(mass) // _CHUNK)
    page = np.exp(-_squared_distances(colours[:count], colours[::step])) @ (step * mass[::step])
    return np.maximum(crowd, 0), page


def _squared_distances(some: Floats, others: Floats) -> Floats:
    return np.asarray((some**2).sum(axis=1)[:, None] + (others**2).sum(axis=1) - 2 * some @ others.T)


def _ends_a_block(distinct: Distinct) -> NDArray[np.bool_]:
    """Whether each is the lowest of several lines that came together on one paper."""
    lines, is_last = distinct.lines, np.zeros(len(distinct.lines), np.bool_)
    papers = (lines["colours"][:, 0].astype(np.int64) + 4) // 20
    order = np.lexsort((lines["box"][:, 3], papers, distinct.came_us))
    came_us = distinct.came_us[order]
    ends = np.flatnonzero(np.append((came_us[1:] != came_us[:-1]) | (np.diff(papers[order]) != 0), len(order) > 0))
    is_last[order[ends]] = np.isfinite(came_us[ends]) & (distinct.lines["clarity"][order[ends]] >= 255 * p.SURE_TEXT)
    return is_last


def _pauses(distinct: Distinct) -> NDArray[Any]:
    """How long after each line the next one came, on its paper and at its margin."""
    lines, came_us, pauses_us = distinct.lines, distinct.came_us, np.full(len(distinct.lines), np.inf)
    columns = (lines["colours"][:, 0].astype(np.int64) + 4) // 20 + 16 * (lines["box"][:, 0] // p.SAME_MARGIN)
    rows = np.flatnonzero(np.isfinite(came_us))
    if len(rows):
        # One time line for all, on which each column has a stretch of its own.
        times = came_us[rows] - came_us[rows].min() + columns[rows] * 2.0**40
        ordered = np.append(np.sort(times), np.inf)
        pauses_us[rows] = ordered[np.searchsorted(ordered, times, "right")] - times
    return pauses_us
