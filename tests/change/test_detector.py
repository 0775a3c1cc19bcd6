"""The tracker: which changes are news, and which moments come of them."""

import tracemalloc
from itertools import combinations, pairwise
from random import Random

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oriel.base.clock import to_us
from oriel.base.geometry import Box, Size
from oriel.change.detector import ChangeDetector
from oriel.change.select import choose, place
from oriel.change.story import Story
from oriel.change.timeline import Timeline
from oriel.picture.planes import Picture
from oriel.picture.sheet import LIMIT, MAX_TILES
from tests.support.planted.backgrounds import Desk, World
from tests.support.planted.drawing import SANS, font, lettering, paste

SIZE = Size(960, 540)


class Watched:
    """All that a tracker finds in `draw(seconds)`, an RGB frame."""

    def __init__(self, draw, seconds, exact=True, fps=10):
        tracker, self.changes, self._moments, self.states = ChangeDetector(exact), [], {}, []
        for index in range(round(seconds * fps)):
            self._take(tracker.see(Picture.from_rgb(draw(index / fps)), to_us(index / fps)))
        self._take(tracker.finish(to_us(seconds)))

    def _take(self, detections):
        self.changes += detections.changes
        self._moments |= {moment.number: moment for moment in detections.moments}
        self.states += detections.states

    def moments(self, kind=None, least=0.01):
        return [one for one in self._moments.values() if one.weight >= least and kind in (None, one.kind)]

    def changes_after(self, seconds):
        return [change for change in self.changes if change.at_us > to_us(seconds)]


def blank(level=245):
    return np.full((SIZE.height, SIZE.width, 3), level, np.uint8)


def written(frame, text, x=300, y=200, px=14, colour=(20, 20, 20), outline=0):
    paste(frame, lettering(text, font(SANS[0], px), colour, outline), x, y)
    return frame


def toast(frame, text="Upload failed with code 40417", x=500, y=300):
    frame[y : y + 40, x : x + 270] = (180, 30, 30)
    return written(frame, text, x + 12, y + 10, colour=(255, 255, 255))


def test_a_caret_a_pointer_and_a_clock_are_not_news():
    assert Watched(Desk(Random(1), SIZE, 1, seconds=0), 13).changes_after(4) == []


def test_a_spinner_is_not_news_once_it_has_turned():
    def draw(at_s):
        return cv2.ellipse(blank(), (400, 300), (12, 12), at_s * 400, 0, 270, (40, 40, 200), 3, cv2.LINE_AA)

    assert Watched(draw, 5).changes_after(2) == []


@pytest.mark.parametrize("character", "x7.l|")
def test_one_typed_character_is_a_local_change(character):
    watched = Watched(lambda at_s: written(blank(), "ab" + character * (at_s >= 1)), 2)
    [change] = watched.changes_after(0)
    assert (change.kind, change.box.overlap(Box(310, 195, 345, 225))) == ("local", change.box)


@pytest.mark.parametrize("px", [12, 30])
def test_every_change_of_a_digit_counts(px):
    numbers = ["69", "96", "25", "52", "38", "83", "17", "71", "10", "01"]
    for before, after in pairwise(numbers):
        frames = [written(blank(), number, px=px) for number in (before, after)]
        assert Watched(lambda at_s, frames=frames: frames[at_s > 0], 0.2).changes_after(0), (before, after)


def test_steady_typing_stays_news():
    text = "the quick brown fox jumps over it"
    watched = Watched(lambda at_s: written(blank(), text[: round(at_s * 10)].replace(" ", "x")), 3)
    assert len(watched.changes_after(0)) >= 26


@pytest.mark.parametrize("colour", [(20, 20, 20), (200, 30, 30)])
def test_a_dot_that_moves_to_another_option_is_not_taken_for_the_pointer(colour):
    watched = Watched(lambda at_s: cv2.circle(blank(), (300, 200 + 90 * (at_s >= 1)), 6, colour, -1), 2)
    assert watched.changes_after(0)


@pytest.mark.parametrize("exact", [True, False])
def test_a_change_of_colour_alone_comes_and_goes(exact):
    def draw(at_s):
        frame = blank()
        frame[100:140, 100:220] = (220, 50, 60) if 1 <= at_s < 2 else (40, 150, 60)  # Of one luma.
        return frame

    [flash] = Watched(draw, 4, exact).moments("flash")
    assert (flash.began_us, flash.ended_us) == (to_us(1), to_us(2))


def test_sensor_noise_and_drifting_light_are_not_news():
    room, noise = World(Random(2), Size(480, 270))(0) * 0.7, np.random.default_rng(0)
    watched = Watched(lambda at_s: cv2.convertScaleAbs(room + 3 * at_s + noise.normal(0, 9, room.shape)), 5, False)
    assert watched.changes_after(0) == []
    assert [moment.kind for moment in watched.moments()] == ["scene"]


@pytest.mark.parametrize("fps", [10, 30])
@pytest.mark.parametrize("exact", [True, False])
def test_a_brief_toast_over_text_is_the_one_flash(exact, fps):
    page = Desk(Random(3), SIZE, 1, seconds=0)(0)
    watched = Watched(lambda at_s: toast(page.copy()) if 1 <= at_s < 1.3 else page, 2.5, exact, fps)
    [flash] = [one for one in watched.moments() if one.kind != "scene"]
    assert flash.kind == "flash"
    assert to_us(1) <= flash.shown_us < to_us(1.3)
    assert flash.box.overlap(Box(512, 312, 720, 326)) == Box(512, 312, 720, 326)


def test_a_fading_message_is_shown_at_its_clearest():
    page = Desk(Random(3), SIZE, 1, seconds=0)(0)
    shown = toast(page.copy())

    def draw(at_s):
        opacity = float(np.clip(min(at_s - 1, 2.6 - at_s) / 0.4, 0, 1))
        return cv2.addWeighted(shown, opacity, page, 1 - opacity, 0)

    flash = max(Watched(draw, 3.5).moments("flash"), key=lambda moment: moment.weight)
    assert to_us(1.4) <= flash.shown_us <= to_us(2.2)


@pytest.mark.parametrize("switch_s", [1, 1.5, 2])
def test_a_message_is_found_whenever_a_window_switch_cuts_it(switch_s):
    pages = [Desk(Random(seed), SIZE, 1, seconds=0)(0) for seed in (3, 5)]

    def draw(at_s):
        frame = pages[at_s >= switch_s].copy()
        return toast(frame) if 1 <= at_s < 2 else frame

    watched = Watched(draw, 3.5)
    assert [(one.began_us, one.ended_us) for one in watched.moments("flash", 0.85)] == [(to_us(1), to_us(2))]
    assert len(watched.moments("scene")) == 2


def test_a_scroll_is_motion_and_a_message_that_comes_with_it_is_found():
    page = np.vstack([Desk(Random(3), SIZE, 1, seconds=0)(0)[40:-40, :], Desk(Random(3), SIZE, 1, seconds=0)(0)[::-1]])

    def draw(at_s):
        frame = page[133 * (at_s >= 1) :][: SIZE.height].copy()
        return toast(frame) if 1 <= at_s < 1.6 else frame

    watched = Watched(draw, 3)
    assert {change.kind for change in watched.changes if change.at_us == to_us(1)} == {"motion"}
    assert [flash.began_us for flash in watched.moments("flash", 0.85)] == [to_us(1)]


def test_bare_text_over_a_moving_game_is_found_and_the_game_stays_one_thing():
    world = World(Random(4), SIZE)

    def draw(at_s):
        text = "Checkpoint 51234 reached" * (2 <= at_s < 2.8)
        return written(world(at_s), text, px=16, colour=(255, 255, 255), outline=1)

    watched = Watched(draw, 5.5, exact=False)
    best = max(watched.moments("flash"), key=lambda moment: moment.weight)
    assert to_us(2) <= best.shown_us < to_us(2.8)
    assert best.box.overlap(Box(300, 200, 500, 220)).area > 3000
    assert len(watched.moments("scene")) == 1


def test_a_message_that_stays_over_a_video_is_one_line_from_when_it_came():
    world = World(Random(4), SIZE)
    watched = Watched(lambda at_s: toast(world(at_s)) if at_s >= 1.5 else world(at_s), 2.5, exact=False)
    timeline = Timeline.of(watched.states, 0, to_us(2.5))
    [row] = np.flatnonzero(timeline.lines["box"][:, 2] - timeline.lines["box"][:, 0] > 180)
    assert (timeline.edges_us[timeline.came[row]], timeline.went[row]) == (to_us(1.5), len(timeline))


@pytest.mark.parametrize("exact", [True, False])
def test_a_line_keeps_its_key_as_it_scrolls_and_another_digit_has_another(exact):
    def draw(at_s):
        frame, step = blank(), int(at_s * 2)
        return written(frame, f"Upload failed with code 404{17 if step < 3 else 77}", 300 + 5 * step, 300 - 31 * step)

    keys = [int(key) for state in Watched(draw, 2, exact).states for key in state.came["key"]]
    assert [keys.index(key) for key in keys] == [0, 0, 0, 3]


def test_text_that_stood_long_or_was_only_covered_is_no_flash():
    def draw(at_s):
        frame = written(blank(), "Connected to the build server", 510, 310)
        if 1 <= at_s < 14:
            written(frame, "Three files were changed today", 100, 100)
        return toast(frame) if 15 <= at_s < 16 else frame

    assert [flash.began_us for flash in Watched(draw, 18, fps=2).moments("flash")] == [to_us(15)]


def test_a_flash_is_reported_promptly_with_no_further_frame():
    tracker = ChangeDetector(exact=True)
    for at_s, frame in ((0, blank()), (5, toast(blank())), (5.5, blank())):
        tracker.see(Picture.from_rgb(frame), to_us(at_s))
    detections = tracker.idle(to_us(5.8))
    [flash] = [moment for moment in detections.moments if moment.kind == "flash"]
    assert (flash.began_us, flash.ended_us) == (to_us(5), to_us(5.5))
    assert flash.box.overlap(Box(512, 312, 720, 326)) == Box(512, 312, 720, 326)


def test_memory_stays_bounded_and_a_change_is_one_moment_when_text_never_stops_changing():
    rng, tracker, moments, frame = Random(0), ChangeDetector(exact=True), set(), blank()[:360, :640]
    tracemalloc.start()
    try:
        for tenth in range(400):
            x, y = 310 * rng.randrange(2), 60 * rng.randrange(6)
            frame[y : y + 40, x : x + 270] = 245
            written(frame, f"line {rng.getrandbits(60)}", x, y + 10)
            moments |= {one.number for one in tracker.see(Picture.from_rgb(frame), tenth * 100_000).moments}
            if tenth == 100:
                early = tracemalloc.get_traced_memory()[0]
        assert tracemalloc.get_traced_memory()[0] < early + 3_000_000
    finally:
        tracemalloc.stop()
    assert 10 < len(moments) <= 400


@settings(max_examples=60)
@given(
    st.integers(0, 2**32),
    st.booleans(),
    st.lists(st.tuples(st.integers(1, 400), st.integers(1, 200)), min_size=1, max_size=2),
)
def test_any_frames_give_moments_and_tiles_that_lie_inside_them(seed, exact, sizes):
    rng, tracker, at_us, states = np.random.default_rng(seed), ChangeDetector(exact), 0, []
    for width, height in sizes:
        step, luma = int(rng.integers(1, 3)), np.zeros((height, width + 3), np.uint8)
        for _ in range(14):
            luma, (x0, x1), (y0, y1) = luma.copy(), *(sorted(rng.integers(0, side + 1, 2)) for side in (width, height))
            luma[y0:y1, x0:x1] = rng.integers(0, 256, (y1 - y0, x1 - x0)) if rng.random() < 0.5 else rng.integers(256)
            y = luma[:, :width]
            at_us += int(rng.choice([10_000, 100_000, 700_000]))
            detections = tracker.see(Picture(y, *[y[::step, ::step].copy()] * 2), at_us)
            for moment in detections.moments:
                assert 0 < moment.box.overlap(moment.frame_size.box).area == moment.box.area
                assert moment.began_us <= moment.shown_us <= (moment.ended_us or at_us) <= at_us
            states += detections.states
    last = tracker.finish(at_us + 1)
    assert all(moment.ended_us for moment in last.moments)
    story = Story(Timeline.of(states + last.states, 0, at_us), last.moments)
    choice = choose(story, LIMIT, lambda size: size.area // 784)
    placed, size = place(story, choice, lambda size: size.area // 784)
    assert 0 < len(placed) <= MAX_TILES
    assert size.box.overlap(LIMIT.box) == size.box
    assert not any(one.place.overlap(other.place).area for one, other in combinations(placed, 2))
    for pick, tile in zip(choice.picks, placed, strict=True):
        assert 0 < tile.place.overlap(size.box).area == tile.place.area
        assert tile.view.overlap(story.timeline.sizes[pick.state].box) == tile.view
        assert tile.view.overlap(pick.about) == pick.about
