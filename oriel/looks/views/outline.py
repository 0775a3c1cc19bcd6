"""Where a long span is sampled: in each scene, at the heaviest moment of each slot, and in each still stretch."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise

import cv2

from oriel.base.geometry import Box
from oriel.change import params as p
from oriel.change.diff import Sample
from oriel.change.moment import Moment
from oriel.change.outline import Outline, Stop, weighed_flashes
from oriel.change.states import THUMBNAIL
from oriel.looks.context import Call
from oriel.looks.select import ReplayRange
from oriel.looks.stillness import holes_in, still_stretches
from oriel.looks.views.cuts import scene_edges
from oriel.store import timeline
from oriel.store.moments import undetected_within
from oriel.store.outline import count_passing, heaviest_moments, keyframe_within
from oriel.store.sessions import Deck
from oriel.store.states import last_pictured


def outline_of(call: Call, span: ReplayRange, start_us: int, region: Box | None) -> Outline:
    """`start_us` is the first time in the range that has footage."""
    deck, end_us, whole = span.deck, span.end_us, range(start_us, span.end_us + 1)
    cuts = scene_edges(call.store, deck.id, whole)
    slots, holes = _slots(start_us, end_us, p.SLOTS), holes_in(call, deck, start_us, end_us)
    flashes = _flashes(call, deck, start_us, end_us, region)
    others = _heaviest_of_each(call, deck, slots, end_us, region)
    stills = still_stretches(call, deck, start_us, end_us, region)
    times = {start_us, *(moment.shown_us for moment in [*flashes, *others])}
    times |= {flash.ended_us for flash in flashes if flash.ended_us}
    for stretch in [*_longest_scenes(call, deck, cuts), *stills]:
        times.add(_cheapest_in(call, deck, stretch))
    for slot in slots:
        if not any(at_us in slot for at_us in times) and not any(slot[0] in one and slot[-1] in one for one in stills):
            times.add(_cheapest_in(call, deck, slot))
    times = {max(start_us, _last_known_us(call, deck, at_us)) for at_us in times}
    kept = sorted(at_us for at_us in times if at_us < end_us and not any(at_us in hole for hole in holes))
    stops = [stop for at_us in [*kept, end_us] if (stop := _stop(call, deck, at_us, cuts, stills))]
    sampled = {stop.at_us for stop in stops}
    glitches = [one for one in _glitches(call, deck, whole, region) if not any(one.began_us in hole for hole in holes)]
    events = (
        sum(later - earlier >= p.BRIEF_SCENE_US for earlier, later in pairwise(cuts))
        + count_passing(call.store, deck.id, "flash", whole, region, p.CLEAR_MESSAGE)
        + count_passing(call.store, deck.id, "glitch", whole, region)
    )
    return Outline(stops, [*(one for one in [*flashes, *others] if one.shown_us in sampled), *glitches], region, events)


def _glitches(call: Call, deck: Deck, times: range, region: Box | None) -> list[Moment]:
    found = heaviest_moments(call.store, deck.id, "glitch", _slots(times[0], times[-1], p.SLOTS), region)
    return [glitch for glitch in found if glitch.known_at(times[-1]).kind == "glitch"]


def _slots(start_us: int, end_us: int, count: int) -> list[range]:
    edges = [start_us + (end_us + 1 - start_us) * number // count for number in range(count + 1)]
    return [range(*pair) for pair in pairwise(edges) if pair[0] < pair[1]]


def _flashes(call: Call, deck: Deck, start_us: int, end_us: int, region: Box | None) -> list[Moment]:
    """The heaviest, from all over the span."""
    found = heaviest_moments(call.store, deck.id, "flash", _slots(start_us, end_us, 2 * p.SLOTS), region)
    return weighed_flashes([flash.known_at(end_us) for flash in found])[: p.MOST_MESSAGES]


def _heaviest_of_each(call: Call, deck: Deck, slots: Sequence[range], end_us: int, region: Box | None) -> list[Moment]:
    found = [
        *heaviest_moments(call.store, deck.id, "motion", slots, region),
        *heaviest_moments(call.store, deck.id, "local", slots, region),
    ]
    starts = [slot.start for slot in slots]
    best = {bisect_right(starts, one.began_us): one for one in sorted(found, key=lambda one: one.weight)}
    return [moment.known_at(end_us) for moment in best.values()]


def _longest_scenes(call: Call, deck: Deck, cuts: Sequence[int]) -> Iterator[range]:
    """Each from when it had settled."""
    scenes = sorted((range(*pair) for pair in pairwise(cuts)), key=len, reverse=True)[: p.MOST_SCENES]
    settled = {
        one.began_us: one.shown_us
        for one in heaviest_moments(call.store, deck.id, "scene", [one[:1] for one in scenes])
    }
    for scene in scenes:
        yield range(min(settled.get(scene.start, scene.start), scene[-1]), scene.stop)


def _cheapest_in(call: Call, deck: Deck, times: range) -> int:
    at_us = keyframe_within(call.store, deck.id, times)
    return times.start if at_us is None else at_us


def _last_known_us(call: Call, deck: Deck, at_us: int) -> int:
    """Of a stretch that was only sampled, nothing is known but the samples."""
    is_skimmed = undetected_within(call.store, "unwatched", deck.id, at_us, at_us + 1)
    return state.at_us if is_skimmed and (state := last_pictured(call.store, deck.id, at_us)) else at_us


def _stop(call: Call, deck: Deck, at_us: int, cuts: Sequence[int], stills: Sequence[range]) -> Stop | None:
    number = bisect_right(cuts, at_us)
    scene, is_still = range(cuts[number - 1], cuts[number]), any(at_us in still for still in stills)
    is_tracked = not undetected_within(call.store, "untracked", deck.id, at_us, at_us + 1)
    if is_tracked and (state := last_pictured(call.store, deck.id, at_us)) and state.thumbnail:
        return Stop(at_us, state.frame_size, state.thumbnail, scene, is_still)
    if not (frame := timeline.frame_at(call.store, deck, at_us)):
        return None
    picture = call.footage.picture(frame)  # Format 1 has no thumbnails, and none follows forgotten footage.
    thumbnail = cv2.resize(Sample(picture, at_us).thumb, THUMBNAIL, interpolation=cv2.INTER_AREA)
    return Stop(at_us, picture.size, thumbnail.tobytes(), scene, is_still)
