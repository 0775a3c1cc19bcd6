"""What can be said of a sheet: what each tile is, how much it leaves out, and for developers why."""

import logging

import numpy as np

from oriel.base.clock import stamp
from oriel.base.geometry import Box
from oriel.change import params as p
from oriel.change.moment import MomentKind
from oriel.change.select import Choice
from oriel.change.story import Story
from oriel.change.timeline import around

log = logging.getLogger(__name__)


def kinds_of(story: Story, choice: Choice) -> list[tuple[MomentKind, Box]]:
    """Each tile's kind, and the box that it is about."""
    subjects, listed = story.subjects, len(story.listed)
    best = choice.shows[:, :listed].argmax(axis=0)
    is_mark = story.listed >= len(subjects.factors["length"])
    weighty = np.where(
        is_mark, story.weights[:listed] >= p.LEAST_GAIN, subjects.weights[story.listed] >= p.FLASH_WEIGHT
    )
    is_message = subjects.flashed[story.listed] & weighty
    told: list[tuple[MomentKind, Box]] = []
    scenes = set()
    for number, pick in enumerate(choice.picks):
        whole, scene = story.timeline.sizes[pick.state].box, story.scene_of(pick.state)
        messages = np.flatnonzero(is_message & (best == number) & (choice.shows[number, :listed] >= p.SHOWN))
        if pick.glitch:
            told.append(("glitch" if pick.is_glitch else "local", pick.about))
        elif len(messages) and (number or pick.is_inset):
            on_show = np.isin(story.columns, messages) & (subjects.came <= pick.state) & (pick.state < subjects.went)
            about = pick.about if pick.is_inset else around(subjects.boxes[on_show])
            told.append(("flash", about.padded(p.ABOUT_MARGIN).overlap(whole)))
        else:
            about = pick.about.padded(p.ABOUT_MARGIN if pick.is_inset else 0).overlap(whole)
            still: MomentKind = "local" if pick.is_inset else "scene"
            is_first = not pick.is_inset and scene not in scenes
            told.append(("motion" if not is_first and story.is_moving(pick.state, about) else still, about))
        if not pick.is_inset:
            scenes.add(scene)
    return told


def left_out(story: Story, choice: Choice) -> int:
    """The messages, scenes and glitches that were worth a tile and have none."""
    shown, listed = choice.shows.max(axis=0) >= p.SHOWN / 2, len(story.listed)
    lacking = story.listed[~shown[:listed] & (story.subjects.weights[story.listed] >= p.FLASH_WEIGHT)]
    firsts = np.unique(story.subjects.subject, return_index=True)[1]
    arrivals = set(story.subjects.came[firsts[lacking]].tolist()) - {0}
    scenes = slice(listed, listed + len(story.scenes))
    glitches = len(story.glitches) - sum(pick.is_glitch for pick in choice.picks)
    return glitches + len(arrivals) + int((~shown[scenes] & (story.weights[scenes] >= p.FLASH_WEIGHT)).sum())


def trace(story: Story, choice: Choice) -> None:
    """Log each subject with the factors of its weight, and the tile that shows it or why none does."""
    if not log.isEnabledFor(logging.DEBUG):
        return
    subjects, edges_us = story.subjects, story.timeline.edges_us
    offered = np.vstack([choice.shows, *(insets.shows for insets in story.insets([choice.grid]))]).max(axis=0)
    for subject, row in enumerate(np.unique(subjects.subject, return_index=True)[1].tolist()):
        weight, column = subjects.weights[subject], story.columns[row]
        factors = {
            name: round(float(each[subject]), 2) for name, each in subjects.factors.items() if subject < len(each)
        }
        if column >= 0 and (shows := choice.shows[:, column]).max() > 0:
            fate = f"{'in' if shows.max() >= p.SHOWN else 'too small or faint in'} t{shows.argmax() + 1}"
        elif weight >= p.LEAST_GAIN and (column < 0 or not offered[column]):
            fate = "left out: heavier ones came first, and no inset of it was tried"
        elif weight >= p.LEAST_GAIN:
            fate = "left out: the room went to heavier ones"
        else:
            fate = f"left out: too light, mostly for its {min(factors, key=factors.__getitem__, default='size')}"
        box, when = Box(*subjects.boxes[row].tolist()), stamp(int(edges_us[subjects.came[row]]))
        log.debug(
            "%s %s at native:%s weighs %.2f %s: %s", when, "line" if factors else "mark", box, weight, factors, fate
        )
    for column, state in enumerate(story.scenes, len(story.listed)):
        fate = "has a tile" if choice.shows[:, column].any() else "left out: the room went to heavier ones"
        log.debug("%s scene weighs %.2f: %s", stamp(int(edges_us[state])), story.weights[column], fate)
