"""A wide window of a cached file that has not been examined: thumbnails of a few frames, and the scenes among them.

The stretch stays pending, so examining any part of it later replaces what is kept here.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, groupby

import cv2
import numpy as np
from numpy.typing import NDArray

from oriel.base.clock import SECOND_US
from oriel.base.geometry import Size
from oriel.change.cuts import Sizes, cuts_among, passing_in
from oriel.change.diff import Sample
from oriel.change.moment import Detections, Moment
from oriel.change.params import BURST_WEIGHT
from oriel.change.states import LINE, THUMBNAIL, State
from oriel.ingest.indexer import keep_samples
from oriel.store import imports, locks, moments, timeline
from oriel.store.codec import MOST_THREADS, Codec, Decoder
from oriel.store.footage import FootageGone, note_damage, packets_from
from oriel.store.sessions import Deck
from oriel.store.states import states_during
from oriel.store.store import Store

EXAMINED_US, CHEAP_US = 120 * SECOND_US, 300 * SECOND_US
CHEAP_PIXELS = 120 * 30 * Size(1920, 1080).area
MOST_BISECTED = 16  # With more cuts than a sheet has tiles, their times matter less.


def is_wide(store: Store, deck: Deck, start_us: int, end_us: int) -> bool:
    """Whether too much of a window is unexamined for a call to examine it all."""
    stretches = moments.undetected_within(store, "unwatched", deck.id, start_us, end_us)
    length_us = sum(right - left for left, right in stretches)
    if not EXAMINED_US < length_us <= CHEAP_US or not (frame := timeline.frame_at(store, deck, end_us)):
        return length_us > EXAMINED_US
    count = sum(len(imports.packet_sizes(store, frame.segment, *stretch)) for stretch in stretches)
    settings = Codec.from_json(frame.codec).settings
    return bool(count * settings["width"] * settings["height"] > CHEAP_PIXELS)


def sample_window(store: Store, deck: Deck, start_us: int, end_us: int, progress: Callable[[float], None]) -> None:
    with locks.hold(store.detection_lock(deck.session)):
        stretches = moments.undetected_within(store, "unwatched", deck.id, start_us, end_us + 1)
        for number, (left_us, right_us) in enumerate(stretches):
            _sample(store, deck, left_us, right_us, partial(_report_part, progress, number, len(stretches)))


def _report_part(progress: Callable[[float], None], number: int, count: int, share: float) -> None:
    progress((number + share) / count)


def _sample(store: Store, deck: Deck, start_us: int, end_us: int, progress: Callable[[float], None]) -> None:
    first = timeline.frame_at(store, deck, start_us) or timeline.frame_at(store, deck, end_us)
    if not first or not (rows := imports.packet_sizes(store, first.segment, min(start_us, first.at_us), end_us)):
        return
    at_us, sizes, is_key = np.fromiter(chain.from_iterable(rows), np.int64).reshape(-1, 3).T
    frames = Sizes(np.maximum(at_us, start_us), sizes, is_key > 0)
    known = {one.at_us: one for one in states_during(store, deck.id, start_us - 1, end_us) if one.thumbnail}
    if following := known.pop(end_us, None):  # What was examined from there on began no scene, if the cut came before.
        known[end_us - 1] = _state(end_us - 1, following.frame_size, following.thumbnail)
    wanted, tried = frames.worth_seeing(), set(known)
    while times := sorted({*frames.at_us[wanted].tolist()} - tried):
        tried.update(times)
        known |= {state.at_us: state for state in _states_at(store, deck, times, progress)}
        wanted, progress = _halfway(frames, [known[at_us] for at_us in sorted(known)]), _unreported
    states = [known[at_us] for at_us in sorted(known)]
    scenes = [one for one in _scenes(states, end_us) if one.began_us >= start_us]
    found = [*scenes, *_passings(states, frames.at_us[frames.bursts].tolist())]
    numbered = [replace(moment, number=number) for number, moment in enumerate(found, 1)]
    kept = [state for state in states if state.at_us >= start_us]
    keep_samples(store, deck, start_us, end_us, Detections(moments=numbered, states=kept))


def _halfway(frames: Sizes, states: Sequence[State]) -> list[int]:
    """For each cut, the middle one of the keyframes that it may lie between."""
    numbers, cuts = np.searchsorted(frames.at_us, [state.at_us for state in states]), cuts_among(_thumbnails(states))
    betweens = [frames.keys_between(numbers[cut - 1], numbers[cut]) for cut in cuts]
    return [int(keys[len(keys) // 2]) for keys in betweens if len(keys) and len(cuts) <= MOST_BISECTED]


def _thumbnails(states: Sequence[State]) -> NDArray[np.uint8]:
    pixels = np.frombuffer(b"".join(state.thumbnail or b"" for state in states), np.uint8)
    return pixels.reshape(-1, THUMBNAIL.height, THUMBNAIL.width, 3)


def _scenes(states: Sequence[State], end_us: int) -> list[Moment]:
    firsts = [
        *(state for state in states[:1] if not state.at_us),
        *(states[cut] for cut in cuts_among(_thumbnails(states))),
    ]
    ends_us = [*(state.at_us for state in firsts[1:]), end_us]
    return [
        Moment(0, "scene", one.at_us, max(one.at_us + 1, until_us), one.at_us, one.frame_size.box, one.frame_size, 1)
        for one, until_us in zip(firsts, ends_us, strict=False)
    ]


def _passings(states: Sequence[State], bursts_us: Sequence[int]) -> Iterator[Moment]:
    """Where a burst of packets does show something that the samples on either side lack."""
    thumbnails = _thumbnails(states)
    for number, state in enumerate(states[1:-1], 1):
        if state.at_us in bursts_us and (cells := passing_in(*thumbnails[number - 1 : number + 2])):
            box, at_us = cells.mapped(THUMBNAIL.box, state.frame_size.box), state.at_us
            yield Moment(0, "motion", at_us, at_us + 1, at_us, box, state.frame_size, BURST_WEIGHT)


def _states_at(store: Store, deck: Deck, times: list[int], progress: Callable[[float], None]) -> list[State]:
    """A keyframe is decoded by one thread, so each core takes some of them, with the frames that follow those."""
    frames = [(frame, at_us) for at_us in times if (frame := timeline.frame_at(store, deck, at_us))]
    runs = [list(run) for _, run in groupby(frames, lambda timed: timed[0].keyframe)]
    threads, states = min(MOST_THREADS, os.cpu_count() or 1), list[State]()

    def decode(first: int) -> None:
        decoder = Decoder(frames[0][0].codec)
        for frame, at_us in chain.from_iterable(runs[first::threads]):
            states.extend(_sampled_state(store, decoder, frame, at_us))
            progress(len(states) / len(times))

    with ThreadPoolExecutor(threads, "oriel sample") as pool:
        list(pool.map(decode, range(min(threads, len(runs)))))
    return states


def _sampled_state(store: Store, decoder: Decoder, frame: timeline.Frame, at_us: int) -> list[State]:
    """None of a frame that is damaged."""
    picture = None
    with suppress(FootageGone):
        picture = decoder.picture(frame, partial(packets_from, store, frame))
    if decoder.damaged or not picture:
        note_damage(store, frame)
    if not picture:
        return []
    thumbnail = cv2.resize(Sample(picture, at_us).thumb, THUMBNAIL, interpolation=cv2.INTER_AREA).astype(np.uint8)
    return [_state(at_us, picture.size.checked(), thumbnail.tobytes())]


def _state(at_us: int, size: Size, thumbnail: bytes | None) -> State:
    return State(at_us, size, True, np.zeros(0, LINE), np.zeros((0, 4), np.uint16), thumbnail, None)


def _unreported(share: float) -> None:
    pass
