"""`replay`, from recorded and imported footage to its text, its picture and its refs."""

import re
from itertools import pairwise
from random import Random

import cv2
import numpy as np
import pytest

from oriel import Eyes
from oriel.base.geometry import Box, Size
from tests.change.test_detector import SIZE, blank, toast, written
from tests.support.helpers import mounted, oriel, pixels
from tests.support.legibility import legible
from tests.support.planted.backgrounds import Desk, World
from tests.support.planted.clips import encode
from tests.support.planted.drawing import SANS, font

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


def flashes_in(answer):
    return [tile for tile in answer.meta["tiles"] if tile["kind"] == "flash"]


def test_a_flash_is_shown_between_the_start_and_the_end_and_its_ref_gives_that_frame(recorder, eyes, home):
    play(recorder, (0, PAGE), *flash(4), (9, PAGE))
    with mounted(home) as client:
        answer = client.call("replay")
    first, *_, last = tiles = answer.meta["tiles"]
    assert (first["at"], first["box"], last["at"]) == (0, [*SIZE.box], 4.5)
    assert [tile["at"] for tile in tiles] == sorted(tile["at"] for tile in tiles)
    [message] = flashes_in(answer)
    assert f"came and went: {message['ref']} 4.000" in answer.text
    assert legible(answer.jpeg, ["Upload failed with code 40417"]) == [True]
    assert red(pixels(eyes.frame(ref=message["ref"])))
    assert red(pixels(eyes.crop(ref=message["ref"])))


def test_a_box_on_the_sheet_crops_that_part_of_the_frame(recorder, eyes):
    play(recorder, (0, PAGE), (4, toast(PAGE.copy())), (9, toast(PAGE.copy())))
    answer = eyes.replay(seconds=2)
    assert eyes.crop(ref=answer.look_id, box=list(map(int, red(pixels(answer))))).meta["box"] == pytest.approx(
        [500, 300, 770, 340], abs=3
    )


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


def jobs(count, every_s):
    messages = [
        flash(every_s * n, f"Job {n * 7919} has failed again", 40 + 50 * (n % 13), 40 * (n % 12))
        for n in range(1, count + 1)
    ]
    return (0, PAGE), *(step for steps in messages for step in steps), (every_s * (count + 1), PAGE)


def test_with_too_many_moments_it_keeps_the_start_and_the_end_and_counts_all_that_is_left_out(recorder, eyes):
    play(recorder, *jobs(22, 5))
    answer = eyes.replay(seconds=120)
    tiles = answer.meta["tiles"]
    assert [tile["kind"] for tile in tiles] == ["scene", *["flash"] * 14, "scene"]
    assert answer.meta["notes"] == ["8 more left out; narrow seconds or box"]
    assert answer.meta["cost"]["total_tokens"] <= 2100
    assert answer.meta["cost"]["text_tokens"] < 340


def test_fewer_moments_cost_less_and_a_small_budget_keeps_text_legible(recorder, home):
    play(recorder, *jobs(6, 3))
    with Eyes(home, model="claude") as eyes:
        full, short, tight = eyes.replay(), eyes.replay(seconds=4), eyes.replay(budget=550)
    assert short.meta["cost"]["total_tokens"] < full.meta["cost"]["total_tokens"] / 2
    assert tight.meta["cost"]["total_tokens"] <= 550
    texts = [f"Job {round(tile['at'] / 3) * 7919} has failed again" for tile in flashes_in(tight)]
    assert texts
    assert all(legible(tight.jpeg, texts))


def test_box_limits_which_moments_count(recorder, eyes):
    play(recorder, (0, PAGE), *flash(2, x=20, y=50), *flash(6, x=650, y=450), (9, PAGE))
    assert [tile["at"] for tile in eyes.replay(box="top-left").meta["tiles"] if tile["kind"] == "flash"] == [2]


@pytest.mark.parametrize("at", [4.2, 5, 8])
def test_every_tile_of_a_short_window_is_inside_it(recorder, eyes, at):
    play(recorder, (0, PAGE), *flash(4), (7.5, blank(20)), (9, blank(20)))
    tiles = eyes.replay(seconds=1, at=at).meta["tiles"]
    assert all(at - 1 <= tile["at"] <= at for tile in tiles)
    assert any(red(pixels(eyes.frame(ref=tile["ref"]))) for tile in tiles) == (at < 8)


def test_a_scene_that_has_just_begun_and_one_that_began_long_ago_are_both_shown(recorder, eyes):
    play(recorder, (0, PAGE), (399, written(PAGE.copy(), "x")), (400, blank(20)))
    tiles = eyes.replay().meta["tiles"]
    assert (tiles[0]["at"], tiles[0]["box"]) == (380, [*SIZE.box])
    assert tiles[-1]["at"] == 400


def test_a_streaming_terminal_hides_no_message(recorder, eyes):
    rng, frame = Random(0), blank()
    frame[:, :400] = 10
    for tenth in range(60):
        frame[:-18, :400], frame[-18:, :400] = frame[18:, :400].copy(), 10
        written(frame, f"{rng.getrandbits(rng.randint(20, 120)):x}", 4, 522, 13, (200, 200, 200))
        recorder.push("screen", toast(frame.copy(), x=60, y=200) if 30 <= tenth < 35 else frame, at=tenth / 10)
    answer = eyes.replay()
    assert sum(bool(red(pixels(eyes.crop(ref=tile["ref"])))) for tile in flashes_in(answer)) == 1


def test_every_shot_of_an_imported_clip_has_a_whole_frame(tmp_path, eyes):
    size, edges = Size(480, 270), [0, 4, 14, 20, 25, 40, 44, 52, 60, 70]
    shots = [World(Random(seed), size) for seed in range(9)]
    frames = (shot(n / 10) for shot, span in zip(shots, pairwise(edges), strict=True) for n in range(*span))
    encode(tmp_path / "cuts.mp4", frames, 10)
    oriel("import", tmp_path / "cuts.mp4")
    tiles = eyes.replay().meta["tiles"]
    whole = [tile for tile in tiles if tile["box"] == [*size.box]]
    assert {np.searchsorted(edges, tile["at"] * 10 + 0.5) for tile in whole} == set(range(1, 10))


def test_keyframes_of_a_still_lossy_clip_are_no_moments(tmp_path, eyes):
    encode(tmp_path / "still.mp4", [PAGE] * 24, fps=2, crf=30)
    oriel("import", tmp_path / "still.mp4")
    assert [tile["kind"] for tile in eyes.replay().meta["tiles"]] == ["scene"]


@pytest.mark.parametrize(("budget", "pictured"), [(330, False), (1450, True)])
def test_a_low_budget_is_met_with_fewer_tiles(recorder, eyes, budget, pictured):
    play(recorder, *jobs(18, 1))
    answer = eyes.replay(budget=budget)
    assert (answer.jpeg is not None, "left out" in answer.text) == (pictured, True)
    assert answer.meta["cost"]["total_tokens"] <= budget


def test_what_has_only_just_appeared_has_a_tile(recorder, eyes):
    play(recorder, (0, PAGE), (5, PAGE), (5.1, toast(PAGE.copy())))
    assert red(pixels(eyes.crop(ref=eyes.replay().meta["tiles"][-1]["ref"])))


def test_a_long_message_on_a_2x_screen_is_whole_and_no_larger_than_reads(recorder, eyes):
    page = Desk(Random(3), Size(2880, 1800), 2, seconds=0)(0)
    text, shown = "The deploy was rolled back because the health probe timed out twice on the second node", page.copy()
    shown[1500:1600, 600:2000] = (180, 30, 30)
    play(recorder, (0, page), (3, written(shown, text, 640, 1530, 28, (255, 255, 255))), (4, page), (6, page))
    answer = eyes.replay()
    [message] = flashes_in(answer)
    assert message["box"][0] < 640 and message["box"][2] > 640 + font(SANS[0], 28).getlength(text)
    assert legible(answer.jpeg, [text]) == [True]


def test_a_past_window_tells_the_same_whatever_came_after_it(recorder, eyes):
    status = toast(PAGE.copy(), "Connected to the build server", 300, 100)
    play(recorder, (0, PAGE), (2, status), *((at, toast(status.copy()) if at == 5 else status) for at in (5, 6, 9)))
    before = [eyes.replay(at=8, seconds=7, mode=mode) for mode in ("picture", "text")]
    play(recorder, (100, status), (102, PAGE), (110, PAGE))
    after = [eyes.replay(at=8, seconds=7, mode=mode) for mode in ("picture", "text")]
    assert before[0].jpeg == after[0].jpeg
    for one, other in zip(before, after, strict=True):
        told = [[(tile["at"], tile["kind"], tile["box"]) for tile in answer.meta["tiles"]] for answer in (one, other)]
        assert told[0] == told[1]
        assert [tile["at"] for tile in flashes_in(other)] == [5]
    assert [tile["at"] for tile in flashes_in(eyes.replay(at=110, seconds=120))] == [5]
    assert not flashes_in(eyes.replay(at=60, mode="text"))


def test_a_slide_between_two_dissolves_is_shown_once_it_has_settled(tmp_path, eyes):
    titles = ["Revenue grew in the north", "Costs fell by a third in May", "Hiring resumes next spring"]
    slides = [written(blank(level), title, 200, 200, 30) for level, title in zip((245, 200, 150), titles, strict=True)]

    def frame(at_s):
        position = np.interp(at_s, (1, 2.5, 3.3, 4.8), (0, 1, 1, 2))
        return cv2.addWeighted(
            slides[int(position)], 1 - position % 1, slides[-(-int(position * 100) // 100)], position % 1, 0
        )

    encode(tmp_path / "slides.mp4", (frame(tenth / 10) for tenth in range(60)), 10)
    oriel("import", tmp_path / "slides.mp4")
    assert any(2.4 <= tile["at"] <= 3.4 for tile in eyes.replay().meta["tiles"])
    assert titles[1] in eyes.replay(mode="text").text


def test_a_frozen_picture_in_a_long_file_is_one_scene(tmp_path, home):
    encode(tmp_path / "frozen.mp4", [written(blank(), "Please stand by", 20, 20)[:64, :160]] * 2100, fps=20)
    with Eyes(home, allow=tmp_path) as eyes:
        assert eyes.watch(session=tmp_path / "frozen.mp4").text.count(" scene") == 1
        assert [tile["kind"] for tile in eyes.replay(session=1, seconds=100).meta["tiles"]] == ["scene"]


@pytest.mark.parametrize(("seconds", "fewest"), [(0.7, 4), (12, 9)])
def test_a_game_gets_a_storyboard_that_fills_the_sheet(tmp_path, eyes, seconds, fewest):
    world = World(Random(4), Size(640, 360))
    encode(tmp_path / "game.mp4", (world(n / 10 * 12 / seconds) for n in range(round(seconds * 10))), 10)
    oriel("import", tmp_path / "game.mp4")
    answer = eyes.replay()
    times = [tile["at"] for tile in answer.meta["tiles"] if tile["box"] == [0, 0, 640, 360]]
    assert len(times) >= fewest
    assert (times[0], times[-1]) == (0, pytest.approx(seconds - 0.1))
    assert max(np.diff(times)) <= seconds / 3


def test_the_step_at_which_something_is_chosen_has_a_tile(recorder, eyes):
    items = [
        "Open a recent file",
        "Save with another name",
        "Export as a picture",
        "Print this page",
        "Close the window",
    ]

    def menu(lit):
        frame = PAGE.copy()
        frame[100:260, 100:340] = 225
        frame[105 + 30 * lit : 133 + 30 * lit, 100:340] = (170, 200, 250)
        for row, item in enumerate(items):
            written(frame, item, 112, 110 + 30 * row)
        return frame

    play(
        recorder,
        (0, PAGE),
        (2, menu(0)),
        (3.5, menu(1)),
        (3.7, menu(2)),
        (4.3, toast(PAGE.copy())),
        (6, PAGE),
        (8, PAGE),
    )
    assert 3.7 in [tile["at"] for tile in eyes.replay().meta["tiles"]]


def test_a_pointer_that_rests_on_the_lines_of_a_page_makes_no_flash(recorder, eyes):
    def pointed(x, y):
        return cv2.fillPoly(PAGE.copy(), [np.array([(x, y), (x + 12, y + 12), (x, y + 18)])], (0, 0, 0))

    play(recorder, (0, blank()), (1, PAGE), *((12 + 2 * step, pointed(200, 70 + 23 * step)) for step in range(9)))
    play(recorder, (30, PAGE), (60, PAGE))
    assert flashes_in(eyes.replay(seconds=31, at=31)) == []
    assert "earlier" not in eyes.replay().text


def test_other_decks_are_named_with_whether_they_were_active(recorder, eyes):
    for at_s in (0, 3, 6):
        for deck in ("screen", "game", "door"):
            recorder.push(deck, toast(PAGE.copy()) if (deck, at_s) == ("game", 3) else PAGE, at=at_s)
    assert "other decks: game active, door quiet" in eyes.replay().text


def test_what_follows_a_forgotten_stretch_is_still_told(recorder, eyes, home):
    play(
        recorder,
        (0, PAGE),
        (1, blank(20)),
        *((2 + n / 10, written(PAGE.copy(), "x" * n)) for n in range(50)),
        *flash(9),
        (12, PAGE),
    )
    recorder.close()
    oriel("forget", "--session", 1, "--from", 0, "--to", 1.5, "--yes")
    answer = eyes.replay()
    assert 9 in [tile["at"] for tile in flashes_in(answer)]
    assert min(tile["at"] for tile in answer.meta["tiles"]) > 1.5


def test_the_trace_says_why_a_line_was_left_out(recorder):
    play(recorder, *jobs(18, 1))
    trace = oriel("replay", env={"ORIEL_TRACE": "1"}).stderr
    assert all(reason in trace for reason in ("in t2", "the room went to heavier ones", "too light, mostly for its"))
