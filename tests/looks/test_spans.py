"""Spans of any length: the sampled storyboard, zooming in on its tiles, stillness, and motion in `watch`."""

import re
from bisect import bisect_right
from random import Random

import cv2
import numpy as np
import pytest

from oriel import Eyes, OrielError, Recorder
from oriel.base.geometry import Box, Size
from oriel.cli import main
from tests.change.test_detector import toast
from tests.support import worlds
from tests.support.clips import counting
from tests.support.helpers import mounted
from tests.support.planted.backgrounds import Desk

SIZE = Size(640, 360)
CUTS = [0, 400, 700, 712, 1000, 1100, 1500, 1900, 2400, 2500, 3000, 3300]
TOASTS = {150: "Upload failed with code 40417", 1650: "Disk is almost full", 1670: "Backup has finished"}


def room(visitor_x=None):
    frame = np.full((SIZE.height, SIZE.width, 3), (190, 180, 160), np.uint8)
    cv2.rectangle(frame, (0, 250), SIZE, (120, 80, 40), -1)
    return cv2.ellipse(frame, (visitor_x, 200), (40, 120), 0, 0, 360, (30, 40, 90), -1) if visitor_x else frame


def visit(recorder, at_s):
    for step in range(20):
        recorder.push("camera", room(50 + 25 * step), at=at_s + step / 10)
    recorder.push("camera", room(), at=at_s + 2)


def note_of(answer, start):
    return next((line for line in answer.text.splitlines() if line.startswith(start)), None)


@pytest.fixture(scope="module")
def hour(tmp_path_factory):
    """Twelve pages of text, one of them shown for 12 s, and three toasts."""
    home, pages = tmp_path_factory.mktemp("hour"), [Desk(Random(seed), SIZE, 1, seconds=0)(0) for seed in range(12)]
    with Recorder(home=home) as recorder:
        for at_s in sorted([*CUTS, *TOASTS, *(at_s + 2 for at_s in TOASTS), 3600]):
            page = pages[bisect_right(CUTS, at_s) - 1].copy()
            recorder.push("screen", toast(page, TOASTS[at_s], 300, 200) if at_s in TOASTS else page, at=at_s)
    with Eyes(home) as eyes:
        yield eyes


def test_every_scene_of_an_hour_has_a_frame_and_a_toast_has_a_tile(hour):
    answer = hour.replay(seconds="1h")
    frames = [tile for tile in answer.meta["tiles"] if tile["box"] == [*SIZE.box]]
    assert {bisect_right(CUTS, tile["at"]) for tile in frames} == set(range(1, 13))
    [inset] = [tile for tile in answer.meta["tiles"] if (tile["at"], tile["kind"]) == (150, "flash")]
    assert Box(*inset["box"]).overlap(Box(312, 210, 520, 228)).area == 208 * 18
    assert "sampled; replay a tile's ref to zoom in" in answer.meta["notes"]
    assert re.fullmatch(r"still 1100 to 1499, 1900 to 2399, 2500 to 2999, \d+ more", note_of(answer, "still"))


def test_the_tiles_stretches_take_in_every_scene_and_every_toast(hour):
    closer = [hour.replay(ref=tile["ref"]) for tile in hour.replay(seconds=3600).meta["tiles"]]
    assert {bisect_right(CUTS, tile["at"]) for one in closer for tile in one.meta["tiles"]} == set(range(1, 13))
    assert set(TOASTS) <= {tile["at"] for one in closer for tile in one.meta["tiles"] if tile["kind"] == "flash"}


@pytest.mark.parametrize("is_cut", [True, False])
def test_tiles_are_spread_over_a_busy_span_however_alike_it_looks(recorder, eyes, is_cut):
    for step in range(61):
        recorder.push("screen", 255 - room() if is_cut and step % 2 else room(100 + step % 2 * 99), at=10 * step)
    times = [tile["at"] for tile in eyes.replay(seconds=600).meta["tiles"]]
    assert max(np.diff(times)) <= 600 / 4


def test_a_run_of_quick_cuts_takes_no_tile_from_a_scene(recorder, eyes):
    cuts = [0, 300, 312, *range(400, 540, 7)]
    for number, at_s in enumerate(cuts):
        recorder.push("screen", 255 - room() if number % 2 else room(), at=at_s)
    recorder.push("screen", room(), at=600)
    assert {1, 2, 3} < {bisect_right(cuts, tile["at"]) for tile in eyes.replay(seconds=600).meta["tiles"]}


def test_a_ref_with_seconds_is_the_middle_of_the_window(hour):
    around = hour.replay(ref=hour.frame(at=1000).look_id, seconds=10).meta
    assert (around["from"], around["at"]) == (995, 1005)


@pytest.mark.parametrize("budget", [2100, 1500, 400])
def test_any_span_keeps_to_its_budget(hour, budget):
    for seconds in (121, 10**11):
        assert hour.replay(seconds=seconds, budget=budget).meta["cost"]["total_tokens"] <= budget


def test_a_long_span_in_words_quotes_its_tiles(hour):
    answer = hour.replay(at=300, seconds=300, mode="text")
    assert answer.jpeg is None
    assert re.search(rf'150.000 flash [a-z-]+: .*"{TOASTS[150]}"', answer.text)
    assert note_of(answer, "still") == "still 0 to 149, 152 to 300"


def test_a_visitor_is_seen_in_one_call_and_a_past_span_tells_the_same_later(recorder, eyes):
    recorder.push("camera", room(), at=0)
    visit(recorder, 333)
    recorder.push("camera", room(), at=600)
    first = eyes.replay(seconds=600, at=600)
    assert [tile for tile in first.meta["tiles"] if 333 <= tile["at"] < 335]
    assert note_of(first, "still") == "still 0 to 332, 335 to 600"
    assert note_of(eyes.replay(seconds=600, box="0%,0%,100%,10%"), "still") == "still 0 to 600"
    visit(recorder, 601)
    assert eyes.replay(seconds=600, at=600).jpeg == first.jpeg


def test_what_was_forgotten_is_neither_shown_nor_called_still(home, eyes):
    with Recorder(home=home) as recorder:
        recorder.push("camera", room(), at=0)
        for at_s in (100, 333, 400, 450):
            visit(recorder, at_s)
        recorder.push("camera", room(), at=600)
    assert not main(["forget", "--home", str(home), "--session", "1", "--from", "333", "--to", "399", "--yes"])
    answer = eyes.replay(seconds=600)
    assert not [tile for tile in answer.meta["tiles"] if 333 <= tile["at"] < 400]
    assert note_of(answer, "still").startswith("still 0 to 99, 102 to 332, 452 to 600")


def test_a_glitch_in_a_long_span_has_its_tiles_and_ends_a_stillness(recorder, eyes):
    for at_s, frame in ((0, room()), (200, room(300)), (200.033, room()), (201, room()), (600, room())):
        recorder.push("screen", frame, at=at_s)
    answer = eyes.replay(seconds=600)
    assert [tile["at"] for tile in answer.meta["tiles"] if tile["kind"] == "glitch"] == [200]
    assert note_of(answer, "still") == "still 0 to 199, 201 to 600"
    assert "200.000 glitch for 33 ms" in eyes.watch().text


def test_a_long_walk_is_sampled_where_it_moved(recorder, eyes):
    for at_s, x in ((0, 2), *((1000 + step, 3 + step) for step in range(5)), (1290, 7)):
        recorder.push_world("world", worlds.room(), worlds.PALETTE, (x, 1, 10.5), at=at_s)
    answer = eyes.replay(seconds=3600)
    assert note_of(answer, "still") == "still 0 to 999, 1004 to 1290"
    assert [tile["at"] for tile in answer.meta["tiles"]] == [0, 1000, 1001, 1002, 1003, 1004]
    closer = eyes.replay(ref=answer.meta["tiles"][2]["ref"]).meta
    assert 1000 <= closer["from"] <= 1001 <= closer["at"] <= 1002


def test_a_file_is_replayed_whole_unless_a_time_is_given(home, eyes, tmp_path):
    assert not main(["import", str(counting(tmp_path / "slow.mp4", count=30, rate=0.2)), "--home", str(home)])
    assert (eyes.replay().meta["from"], eyes.replay(at=100).meta["from"]) == (0, 80)
    with pytest.raises(OrielError, match="is not a length of time"):
        eyes.replay(seconds="all day")


def test_a_still_window_costs_a_line_only_where_its_picture_was_just_given(recorder, home, eyes):
    recorder.push("camera", room(), at=0)
    visit(recorder, 5)
    recorder.push("camera", room(), at=60)
    assert eyes.frame().jpeg  # To another caller.
    with mounted(home) as client:
        client.call("frame", at=6)
        client.call("crop", box="center")
        pictured, line = client.call("replay"), client.call("replay", seconds=40)
        assert pictured.jpeg
        assert (line.jpeg, line.meta["cost"]["total_tokens"] < 150) == (None, True)
        assert f"nothing changed: as in look {pictured.look_id}, or frame ref={line.look_id}t1" in line.text
        assert client.call("frame", ref=line.meta["tiles"][0]["ref"]).jpeg
        assert client.call("replay", seconds=58).jpeg
    assert eyes.replay().jpeg


def test_watch_tells_motion_once_and_joins_scenes_of_which_nothing_is_known(recorder, home):
    with Eyes(home, read_seconds=0) as eyes:
        recorder.push("camera", room(), at=0)
        for at_s in (10, 14, 50):
            visit(recorder, at_s)
        for number, at_s in enumerate((60, 70, 80)):
            recorder.push("camera", np.full_like(room(), 250 * (number % 2)), at=at_s)
        recorder.push("camera", np.zeros_like(room()), at=90)
        first = eyes.watch()
        told = ["0.000 scene and at 60.000 70.000 80.000", "10.000 motion to 16.000", "50.000 motion to 52.000"]
        assert first.text.splitlines()[1:4] == told
        assert "nothing new" in eyes.watch(since=first.look_id).text
