"""What departs and is back within a few frames is one glitch, and nothing else is."""

from random import Random

import cv2
import numpy as np
import pytest

from oriel import Recorder
from oriel.base.clock import to_us
from oriel.base.geometry import Box
from oriel.change.glitches import GlitchFinder, glimpse_of
from tests.support.browser import chromium
from tests.support.clips import H264, copied, encoded
from tests.support.glitches import glitches_in, moments_in
from tests.support.helpers import oriel, pixels
from tests.support.staged.filming import Screen
from tests.support.staged.glitches import film_glitches

TABLE = Box(40, 100, 400, 260)


def page(top=0, line=lambda row: f"{Random(row).getrandbits(110):x}"):
    frame = np.full((360, 640, 3), 245, np.uint8)
    for row in range(top // 20, top // 20 + 20):
        cv2.putText(
            frame, line(row), (44, 20 * row - top), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (20, 20, 20), 1, cv2.LINE_AA
        )
    return frame


def filled(frame, box=TABLE, level=245):
    frame = frame.copy()
    frame[box.slices] = level
    return frame


def lit(box):
    frame = PAGE.copy()
    frame[box.slices] //= 2
    return frame


def found_in(frames):
    """The first frame of each glitch at 60 fps, and the frame that is back."""
    finder, found = GlitchFinder(), []
    for number, frame in enumerate(frames):
        found += finder.see(
            glimpse_of(np.ascontiguousarray(frame[..., 1])), Box(0, 0, 640, 360).size, to_us(number / 60)
        )
    return [(round(one.began_us * 6e-5), round(one.ended_us * 6e-5)) for one in found + finder.idle(None)]


PAGE = page()


def test_chromiums_glitches_are_found_to_the_frame_and_shown_beside_the_frame_before(tmp_path, home, eyes):
    with chromium() as browser:
        kinds = ("unstyled", "nudge", "blank")
        planted = film_glitches(browser, tmp_path / "page.mp4", Screen(800, 600, 1), 0, seconds=2, kinds=kinds)
    oriel("import", tmp_path / "page.mp4")
    spans = [(round(one.began_us * 6e-5), round(one.ended_us * 6e-5)) for one in glitches_in(home)]
    # A nudge to a page that is scrolling cannot be told from the scroll.
    findable = [one for one in planted if not (one["scrolling"] and one["kind"] == "nudge")]
    assert spans == [(one["frame"], one["frame"] + one["frames"]) for one in findable]
    tiles = eyes.replay(seconds=20).meta["tiles"]
    frames = [round(tile["at"] * 60) for tile in tiles]
    assert all(first in frames and frames[frames.index(first) - 1] < first for first, _ in spans)


@pytest.mark.parametrize("layout", ["yuv420p", "yuv420p10le"])
def test_a_glitch_in_a_turned_file_has_its_upright_box_and_is_no_scene(tmp_path, home, layout):
    frames = [PAGE] * 31 + [filled(PAGE, level=0)] * 2 + [PAGE] * 30
    encoded(tmp_path / "flat.mp4", frames, H264.replace("yuv420p", layout), rate=60)
    copied(tmp_path / "flat.mp4", tmp_path / "turned.mp4", "-metadata:s:v rotate=90")
    oriel("import", tmp_path / "turned.mp4")
    scene, glitch = moments_in(home)
    upright = Box(TABLE.y0, 640 - TABLE.x1, TABLE.y1, 640 - TABLE.x0)
    assert (scene.kind, glitch.kind, glitch.weight) == ("scene", "glitch", 1)
    assert glitch.box.overlap(upright) == upright
    assert glitch.box.overlap(upright.padded(20)) == glitch.box


@pytest.mark.parametrize("during", [255 - PAGE, filled(PAGE)], ids=["theme", "blank"])
def test_a_live_glitch_is_told_once_and_a_rebuild_agrees(home, during):
    with Recorder(home=home) as recorder:
        for at, frame in ((0, PAGE), (2, during), (2.033, PAGE), (4, PAGE)):
            recorder.push("screen", frame, at=at)
    for _ in range(2):
        told = [(one.kind, one.began_us, one.ended_us) for one in moments_in(home)]
        assert told == [("scene", 0, 4_000_000), ("glitch", 2_000_000, 2_033_000)]
        (home / "index.db").unlink()


def test_a_page_may_come_back_with_a_word_changed():
    saved = filled(PAGE, Box(300, 120, 340, 134), 90)
    assert found_in([PAGE] * 10 + [filled(PAGE)] * 3 + [saved] * 10) == [(10, 13)]


def test_a_veil_is_found_while_the_page_scrolls():
    frames = [page(7 * max(0, number - 5)) for number in range(30)]
    frames[15] = frames[15] - 15 - frames[15] // 8
    assert found_in(frames) == [(15, 16)]


def test_a_strobe_is_told_only_at_first():
    assert found_in(255 - PAGE if number % 20 == 10 else PAGE for number in range(400)) == [
        (10, 11),
        (30, 31),
        (50, 51),
    ]


CLEAN = {
    "stays": lambda number: filled(PAGE) if 10 <= number < 22 else PAGE,
    "alike lines scroll": lambda number: page(
        10 * max(0, number - 10), lambda row: f"INFO worker is ready to serve {row}"
    ),
    "pointer jumps": lambda number: filled(PAGE, Box(0, 0, 32, 48).moved(97 * number % 600, 53 * number % 300), 0),
    "highlight runs down": lambda number: filled(PAGE, Box(0, 0, 640, 20).moved(0, 20 * max(0, number // 2 - 5)), 90),
    "rows light up": lambda number: lit(Box(40, 100, 300, 160)) if number == 10 else PAGE,
    "a tooltip": lambda number: filled(PAGE, Box(40, 100, 300, 110), 90) if 10 <= number < 16 else PAGE,
    "card flies": lambda number: filled(PAGE, Box(0, 100, 100, 200).moved(110 * min(4, max(0, number - 10)), 0), 0),
    "noise": lambda number: cv2.add(PAGE // 2, np.random.default_rng(number).integers(0, 30, PAGE.shape, np.uint8)),
}


@pytest.mark.parametrize("name", CLEAN)
def test_what_stays_or_only_moves_on_is_no_glitch(name):
    assert found_in(map(CLEAN[name], range(40))) == []


def test_look_and_watch_tell_of_a_glitch(recorder, eyes):
    recorder.push("screen", PAGE, at=0)
    seen = eyes.look().meta["look_id"]
    for at, frame in ((2, 255 - PAGE), (2.033, PAGE), (3, PAGE)):
        recorder.push("screen", frame, at=at)
    answer = eyes.look(since=seen)
    assert "came and went at 2.000" in answer.text
    assert pixels(eyes.crop(ref=f"{answer.meta['look_id']}t1")).mean() < 100
    assert "2.000 glitch for 33 ms" in eyes.watch().text
    assert [tile["kind"] for tile in eyes.replay().meta["tiles"] if 2 <= tile["at"] < 2.033] == ["glitch"]
