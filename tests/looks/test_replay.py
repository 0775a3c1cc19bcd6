"""`replay`, from recorded and imported footage to its text, its picture and its refs."""

import re
from itertools import pairwise
from random import Random

import numpy as np
import pytest

from oriel import Eyes
from oriel.base.geometry import Box, Size
from tests.change.test_detector import SIZE, blank, toast, written
from tests.support.helpers import mounted, oriel, pixels
from tests.support.planted.backgrounds import Desk, World
from tests.support.planted.clips import encode

PAGE = Desk(Random(3), SIZE, 1, seconds=0)(0)


def play(recorder, *steps):
    for at_s, frame in steps:
        recorder.push("screen", frame, at=at_s)


def flash(at_s, text="Upload failed with code 40417", x=500, y=300):
    return (at_s, toast(PAGE.copy(), text, x, y)), (at_s + 0.5, PAGE)


def red(image):
    """The box around a toast's plate."""
    rows, columns = np.nonzero(abs(image.astype(int) - (180, 30, 30)).max(axis=2) < 25)
    return Box(columns.min(), rows.min(), columns.max() + 1, rows.max() + 1) if len(rows) else None


def test_a_flash_is_shown_at_source_size_and_its_ref_gives_that_frame(recorder, eyes, home):
    play(recorder, (0, PAGE), *flash(4), (9, PAGE))
    with mounted(home) as client:
        answer = client.call("replay")
    assert [(tile["kind"], tile["at"]) for tile in answer.meta["tiles"]] == [("scene", 0), ("flash", 4)]
    assert f"{answer.look_id}t2 4.000 flash center" in answer.text
    plate = red(pixels(answer))
    assert plate.size == pytest.approx((270, 40), abs=2)
    assert eyes.crop(ref=answer.look_id, box=list(map(int, plate))).meta["box"] == pytest.approx(
        [500, 300, 770, 340], abs=1
    )
    assert red(pixels(eyes.frame(ref=answer.meta["tiles"][1]["ref"])))
    assert red(pixels(eyes.crop(ref=answer.meta["tiles"][1]["ref"])))


def test_a_flash_before_the_window_is_named_with_a_ref_for_two_minutes(recorder, eyes):
    play(recorder, (0, PAGE), *flash(4), (6, PAGE), (60, PAGE))
    answer = eyes.replay()
    assert [(tile["kind"], 40 <= tile["at"] <= 60) for tile in answer.meta["tiles"]] == [("scene", True)]
    assert red(pixels(eyes.crop(ref=re.search(r"earlier, not shown: (\w+) 4.000", answer.text)[1])))
    play(recorder, (200, PAGE))
    assert "earlier" not in eyes.replay().text


def test_a_repeat_gets_no_second_tile_but_another_digit_does(recorder, eyes):
    play(recorder, (0, PAGE), *flash(2), *flash(7), *flash(12, "Upload failed with code 40477"), (15, PAGE))
    times = [tile["at"] for tile in eyes.replay().meta["tiles"] if tile["kind"] == "flash"]
    assert times in ([2, 12], [7, 12])


def test_with_too_many_moments_it_keeps_an_overview_and_says_how_many_are_left_out(recorder, eyes):
    flashes = [flash(5 * n, f"Job {n * 7919} has failed again", 40 + 50 * n, 40 * n) for n in range(1, 13)]
    play(recorder, (0, PAGE), *(step for steps in flashes for step in steps), (65, PAGE))
    answer = eyes.replay(seconds=120)
    tiles = answer.meta["tiles"]
    assert [tile["kind"] for tile in tiles] == ["scene", *["flash"] * 8]
    assert [tile["at"] for tile in tiles] == sorted(tile["at"] for tile in tiles)
    assert answer.meta["notes"] == ["4 more left out; narrow seconds or box"]
    assert answer.meta["cost"]["total_tokens"] <= 2100


def test_fewer_moments_cost_less_and_a_small_budget_keeps_text_at_its_size(recorder, home):
    flashes = [flash(3 * n, f"Job {n * 7919} has failed again", 60 * n, 60 * n) for n in range(1, 7)]
    play(recorder, (0, PAGE), *(step for steps in flashes for step in steps), (20, PAGE))
    with Eyes(home, model="claude") as eyes:
        full, short, tight = eyes.replay(), eyes.replay(seconds=3), eyes.replay(budget=550)
    assert short.meta["cost"]["total_tokens"] < full.meta["cost"]["total_tokens"] / 2
    assert tight.meta["cost"]["total_tokens"] <= 550
    assert red(pixels(tight)).size.width >= 200


def test_box_limits_which_moments_count(recorder, eyes):
    play(recorder, (0, PAGE), *flash(2, x=20, y=50), *flash(6, x=650, y=450), (9, PAGE))
    assert [tile["at"] for tile in eyes.replay(box="top-left").meta["tiles"] if tile["kind"] == "flash"] == [2]


@pytest.mark.parametrize("at", [4.2, 5, 8])
def test_every_tile_of_a_short_window_is_inside_it(recorder, eyes, at):
    play(recorder, (0, PAGE), *flash(4), (7.5, blank(20)), (9, blank(20)))
    tiles = eyes.replay(seconds=1, at=at).meta["tiles"]
    assert all(at - 1 <= tile["at"] <= at for tile in tiles)
    assert sorted(tile["kind"] for tile in tiles) == ["scene" if at == 8 else "flash", "scene"]


def test_a_scene_that_has_just_begun_and_one_that_began_long_ago_are_both_shown(recorder, eyes):
    play(recorder, (0, PAGE), (399, written(PAGE.copy(), "x")), (400, blank(20)))
    tiles = eyes.replay().meta["tiles"]
    assert [tile["at"] for tile in tiles if tile["box"] == [*SIZE.box]] == [399, 400]


def test_a_streaming_terminal_takes_few_tiles_and_hides_no_message(recorder, eyes):
    rng, frame = Random(0), blank()
    frame[:, :400] = 10
    for tenth in range(60):
        frame[:-18, :400], frame[-18:, :400] = frame[18:, :400].copy(), 10
        written(frame, f"{rng.getrandbits(rng.randint(20, 120)):x}", 4, 522, 13, (200, 200, 200))
        recorder.push("screen", toast(frame.copy(), x=60, y=200) if 30 <= tenth < 35 else frame, at=tenth / 10)
    answer = eyes.replay()
    assert len(answer.meta["tiles"]) <= 4
    [message] = [tile for tile in answer.meta["tiles"] if tile["kind"] == "flash"]
    assert red(pixels(eyes.crop(ref=message["ref"])))


def test_every_shot_of_an_imported_clip_has_a_whole_frame(tmp_path, eyes):
    size, edges = Size(480, 270), [0, 4, 14, 20, 25, 40, 44, 52, 60, 70]
    shots = [World(Random(seed), size) for seed in range(9)]
    frames = (shot(n / 10) for shot, span in zip(shots, pairwise(edges), strict=True) for n in range(*span))
    encode(tmp_path / "cuts.mp4", frames, 10)
    oriel("import", tmp_path / "cuts.mp4")
    tiles = eyes.replay().meta["tiles"]
    assert [np.searchsorted(edges, tile["at"] * 10 + 0.5) for tile in tiles] == list(range(1, 10))
    assert all(tile["box"] == [*size.box] for tile in tiles)


def test_keyframes_of_a_still_lossy_clip_are_no_moments(tmp_path, eyes):
    encode(tmp_path / "still.mp4", [PAGE] * 24, fps=2, crf=30)
    oriel("import", tmp_path / "still.mp4")
    assert [tile["kind"] for tile in eyes.replay().meta["tiles"]] == ["scene"]


@pytest.mark.parametrize(("budget", "pictured"), [(330, False), (1450, True)])
def test_a_low_budget_is_met_with_fewer_tiles(recorder, eyes, budget, pictured):
    flashes = [flash(2 * n, f"Job {n * 7919} has failed again", 50 * n, 50 * n) for n in range(1, 9)]
    play(recorder, (0, PAGE), *(step for steps in flashes for step in steps), (20, PAGE))
    answer = eyes.replay(budget=budget)
    assert (answer.jpeg is not None, "left out" in answer.text) == (pictured, True)
    assert answer.meta["cost"]["total_tokens"] <= budget


def test_what_has_only_just_appeared_has_a_tile(recorder, eyes):
    play(recorder, (0, PAGE), (5, PAGE), (5.1, toast(PAGE.copy())))
    assert red(pixels(eyes.crop(ref=eyes.replay().meta["tiles"][-1]["ref"])))
