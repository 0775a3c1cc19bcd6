"""`replay` of a short window: the filmstrip, and what it measures."""

import re
from random import Random

import cv2
import numpy as np
import pytest

from oriel import Eyes, OrielError
from oriel.base.geometry import Box, Size
from tests.change.test_detector import SIZE, toast
from tests.support.browser import chromium
from tests.support.clips import encoded
from tests.support.helpers import number_in, numbered, oriel, pixels
from tests.support.planted.backgrounds import Desk
from tests.support.staged.animations import film_animation

PAGE = Desk(Random(3), SIZE, 1, seconds=0)(0)
SMALL = PAGE[:270, :480]
LOSSY = "-c:v libx264 -preset veryfast -crf 23 -g 20 -pix_fmt yuv420p"


def play(recorder, frames, fps=60, start_s=0):
    for number, frame in enumerate(frames):
        recorder.push("screen", frame, at=start_s + number / fps)


def lowered(frame, by):
    moved, box = frame.copy(), Box(0, 40, 480, 215)
    moved[box.slices] = np.median(frame)
    moved[box.moved(0, by).slices] = frame[box.slices]
    return moved


def with_pointer(frame, x, y):
    frame = frame.copy()
    for row in range(18):
        frame[y + row, x : x + 2 + row * 2 // 3] = 255
        frame[y + row, x + 1 : x + 1 + row * 2 // 3] = 0
    return frame


def test_one_call_times_a_modal_in_chromium_and_finds_its_stall(home, tmp_path):
    with chromium() as browser:
        frames = list(film_animation(browser, "modal", Size(640, 360), 300, "linear"))
    frames[7:13] = [frames[6]] * 6
    path = encoded(tmp_path / "modal.mp4", [frames[0]] * 12 + frames + [frames[-1]] * 12, LOSSY, 60)
    with Eyes(home, allow=[tmp_path]) as eyes:
        answer = eyes.replay(session=str(path), seconds=1)
    assert "changed over about 300 ms, with one stall of 117 ms at 0.300" in answer.text
    assert "captured at 60 fps" in answer.text
    assert len(answer.meta["tiles"]) >= 13
    assert Box(*answer.meta["tiles"][0]["box"]).area < 640 * 360 / 2  # The modal, and not its backdrop.


@pytest.mark.parametrize("mode", ["picture", "text"])
def test_a_shift_of_two_frames_is_measured_and_its_ref_gives_that_frame(home, tmp_path, mode):
    before, during = lowered(SMALL, 0), lowered(SMALL, 40)
    path = encoded(tmp_path / "shift.mp4", [before] * 15 + [during] * 2 + [before] * 30, LOSSY, 60)
    with Eyes(home, allow=[tmp_path]) as eyes:
        answer = eyes.replay(session=str(path), seconds=1, mode=mode)
        ref = re.search(r"(\w+) 0.250 native:\S+ moved down 40 px for 2 frames \(33 ms\)", answer.text)[1]
        assert abs(pixels(eyes.frame(ref=ref)).astype(int) - during).mean() < 4
    assert [tile["at"] for tile in answer.meta["tiles"] if tile["kind"] == "glitch"] == [0.25]
    if mode == "picture":
        assert [tile["at"] for tile in answer.meta["tiles"]] == [0, 0.25, 0.284]


def test_a_caret_and_the_pointer_neither_widen_the_crop_nor_count(recorder, eyes):
    frames = []
    for number in range(20):
        frame = toast(PAGE.copy()) if number >= 10 else PAGE.copy()
        frame[400:500, :300] = 250
        frame[410:428, 20:22] = 0 if number // 5 % 2 else 250
        frames.append(with_pointer(frame, 60 + 5 * number, 450))
    play(recorder, frames, fps=10)
    answer = eyes.replay(seconds=2)
    assert [tile["at"] for tile in answer.meta["tiles"]] == [0, 1]
    assert answer.meta["tiles"][1]["box"] == pytest.approx([*Box(500, 300, 770, 340).padded(24)], abs=4)
    assert len(re.findall(r"\d native:", answer.text)) == 1
    assert "captured at 10 fps or more" in answer.text


def test_sampling_keeps_the_ends_and_what_came_back_and_says_so(recorder, eyes):
    frames = [np.roll(SMALL, -3 * number, axis=0) for number in range(60)]
    frames[37] = 255 - frames[37]
    play(recorder, frames)
    answer = eyes.replay(seconds=1)
    times = [round(60 * tile["at"]) for tile in answer.meta["tiles"]]
    assert {0, 37, 59} <= set(times)
    assert len(times) <= 16
    assert any(re.match(r"sampled: \d+ of 59 changed frames", note) for note in answer.meta["notes"])
    assert "at least" in answer.text


def test_a_message_stays_legible_while_the_whole_page_scrolls(recorder, eyes):
    frames = [np.roll(PAGE, -12 * number, axis=0) for number in range(20)]
    play(recorder, [toast(one) if 6 <= number < 14 else one for number, one in enumerate(frames)], fps=10)
    red = abs(pixels(eyes.replay(seconds=2)).astype(int) - (180, 30, 30)).max(axis=2) < 25
    plates = cv2.connectedComponentsWithStats(red.view(np.uint8))[2][1:]
    assert plates[:, cv2.CC_STAT_WIDTH].max() >= 0.7 * 270  # Its 16 px text is then drawn at 11 px or more.


def test_each_ref_gives_its_frame_and_box_narrows_the_strip(recorder, eyes):
    play(recorder, [numbered(number) for number in range(1, 9)], fps=10)
    tiles = eyes.replay(seconds=1).meta["tiles"]
    assert [number_in(eyes.frame(ref=tile["ref"])) for tile in tiles] == [*range(1, 9)]
    assert [tile["at"] for tile in eyes.replay(seconds=1, box="native:40,0,60,180").meta["tiles"]] == [0, 0.3, 0.7]


def test_sensor_noise_is_no_change_and_every_budget_holds(recorder, home):
    rng = np.random.default_rng(0)
    frames = [lowered(SMALL, 8 * min(5, max(0, number - 5))) for number in range(16)]
    play(recorder, [np.clip(one + rng.normal(0, 5, one.shape), 0, 255).astype(np.uint8) for one in frames], fps=10)
    with Eyes(home, model="claude") as eyes:
        assert {tile["at"] for tile in eyes.replay(seconds=2).meta["tiles"]} == {0, 0.6, 0.7, 0.8, 0.9, 1}
        answers = {budget: eyes.replay(seconds=2, budget=budget) for budget in (250, 450, 900)}
    assert all(answer.meta["cost"]["total_tokens"] <= budget for budget, answer in answers.items())
    assert answers[450].jpeg
    assert "over 500 ms" in answers[450].text


def test_forgetting_a_frame_without_a_tile_takes_the_answer_that_measured_it(recorder, eyes, home):
    play(recorder, [numbered(number) for number in range(60)])
    recorder.close()
    answer = eyes.replay(seconds=1)
    untiled = max(
        set(range(59)) - {round(60 * tile["at"]) for tile in answer.meta["tiles"]}, key=lambda n: -abs(n - 30)
    )
    oriel(
        "forget", "--home", home, "--session", 1, "--from", untiled / 60 + 0.002, "--to", untiled / 60 + 0.004, "--yes"
    )
    with pytest.raises(OrielError, match="forgotten"):
        eyes.frame(ref=answer.meta["tiles"][0]["ref"])
    assert "changed frames" not in eyes.replay(seconds=1).text
