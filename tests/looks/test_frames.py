"""`frame`, `crop` and refs give the very frame and pixels that were asked for."""

import random
import subprocess
from bisect import bisect_right
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from itertools import groupby

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from oriel import OrielError, Recorder
from oriel.store.store import Store
from tests.support.helpers import number_in, numbered, oriel, pixels
from tests.support.rigs import need


def record_numbers(home, count=300):
    """Frames at uneven times, over several segments. Returns when each began, in ms."""
    rng = random.Random(3)
    times = [0]
    while len(times) < count:
        times.append(times[-1] + rng.choice([1, 33, 100, 100, 9000]))
    with Recorder(home=home) as recorder:
        for number, time in enumerate(times):
            recorder.push("screen", numbered(number), at=time / 1000)
    return times


def test_frame_is_the_last_that_began_at_or_before_any_time(home, eyes):
    times = record_numbers(home)
    assert len(list(home.glob("footage/1/*.nut"))) > 1
    rng = random.Random(4)
    for time in [0, times[-1], *(rng.choice(times[1:-1]) + rng.choice([-1, -0.4, 0, 0.4, 50]) for _ in range(150))]:
        answer, expected = eyes.frame(at=time / 1000), bisect_right(times, time) - 1
        assert number_in(answer) == expected
        assert answer.meta["at"] == times[expected] / 1000


def test_calls_may_overlap(home, eyes):
    times = record_numbers(home, 100)
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda time: eyes.frame(at=time / 1000), times))
    assert [number_in(answer) for answer in answers] == list(range(100))
    assert len({answer.look_id for answer in answers}) == 100


def test_segments_play_in_stock_ffmpeg(home):
    record_numbers(home, 150)
    decoded = b""
    for segment in sorted(home.glob("footage/1/*.nut")):
        raw = ["-fps_mode", "passthrough", "-enc_time_base", "1:1000", "-f", "rawvideo", "-pix_fmt", "rgb24", "-"]
        done = subprocess.run([need("ffmpeg"), "-v", "error", "-i", segment, *raw], capture_output=True, check=True)
        assert not done.stderr
        decoded += done.stdout
    numbers = [number_in(frame) for frame in np.frombuffer(decoded, np.uint8).reshape(-1, 180, 320, 3)]
    assert [number for number, _ in groupby(numbers)] == [*range(150)]  # Each segment ends by repeating its last.


def test_every_way_of_writing_a_time_selects_the_same_frame(home, eyes):
    with Recorder(home=home) as recorder:
        for second in range(71):
            recorder.push("screen", numbered(second), at=second)
    clock = datetime.fromisoformat(eyes.sessions().meta["sessions"][0]["started"]) + timedelta(seconds=67.5)
    for at in (67.5, "67.5s", "1:07.5", "0:01:07.5", -2.5, "-2.5", "2.5s ago", clock.isoformat()):
        assert number_in(eyes.frame(at=at)) == 67, at
    assert number_in(eyes.frame(at=0)) == 0
    assert number_in(eyes.frame(at=eyes.sessions().meta["sessions"][0]["started"])) == 0
    assert "recording is stopped" in eyes.frame().text


def test_colours_of_a_past_frame_are_within_3(recorder, eyes):
    rng = np.random.default_rng(5)
    colours = rng.integers(0, 256, (6, 6, 10, 3), np.uint8)
    colours[0, 0, :6] = [(255, 0, 0), (0, 255, 0), (0, 0, 255), (0, 0, 0), (255, 255, 255), (32, 192, 64)]
    colours[3] = np.clip(colours[2] + rng.integers(-6, 7, colours[2].shape), 0, 255)  # A faint change counts too.
    for second, grid in enumerate(colours):
        recorder.push("screen", grid.repeat(90, 0).repeat(90, 1), at=second)
    for second, grid in enumerate(colours):
        for answer in (eyes.frame(at=second), eyes.crop(at=second, box="all")):
            assert np.abs(pixels(answer)[45::90, 45::90].astype(int) - grid).max() <= 3


def test_small_coloured_text_of_a_past_moment_is_legible(recorder, eyes):
    def page(code):
        image = Image.new("RGB", (1920, 1080), (24, 28, 60))
        for row, colour in enumerate([(255, 60, 60), (70, 110, 255), (40, 200, 80)]):
            line = f"serial {code} Illegal 0O8B"
            ImageDraw.Draw(image).text((1501, 903 + 14 * row), line, colour, ImageFont.load_default(11))
        return np.asarray(image)

    codes = [f"7f3a9c{digit}e" for digit in "0368951"]
    for second, code in enumerate(codes):
        recorder.push("screen", page(code), at=second)
    for second, code in enumerate(codes[:-1]):
        crop = pixels(eyes.crop(at=second, box="native:1495,900,1695,950")).astype(float)
        errors = {other: np.mean((crop - page(other)[900:950, 1495:1695]) ** 2) for other in codes}
        assert min(errors, key=errors.get) == code
        assert 10 * np.log10(255**2 / errors[code]) > 28


def with_button(size, box):
    frame = np.full((size[1], size[0], 3), 40, np.uint8)
    frame[box[1] : box[3], box[0] : box[2]] = (250, 30, 30)
    return frame


def red_box(answer):
    rows, columns = np.nonzero(pixels(answer)[..., 0] > 145)
    return [int(columns.min()), int(rows.min()), int(columns.max()) + 1, int(rows.max()) + 1]


def test_a_box_in_a_cheap_look_then_in_a_crop_finds_a_button_to_the_pixel(recorder, eyes):
    button = [2311, 1507, 2390, 1541]
    recorder.push("game", numbered(0, (720, 1280)))
    recorder.push("screen", with_button((2940, 1912), button))
    look = eyes.look()
    recorder.push("screen", numbered(1))  # A ref is to its own frame, whatever came after.
    x0, y0, x1, y1 = red_box(look)
    around = eyes.crop(ref=look.look_id, box=[x0 - 9, y0 - 9, x1 + 9, y1 + 9])
    assert around.meta["decks"] == ["screen"]
    assert eyes.crop(ref=around.look_id, box=red_box(around)).meta["box"] == button
    assert red_box(eyes.frame(ref=look.look_id)) == red_box(look)


@pytest.mark.parametrize(
    ("box", "expected"),
    [
        ("top-left", [0, 0, 400, 300]),
        ("Right", [400, 0, 800, 600]),
        ("center", [200, 150, 600, 450]),
        ("bottom center", [200, 300, 600, 600]),
        ("50%,0%,100%,25%", [400, 0, 800, 150]),
        ("native:1,2,9999,4", [1, 2, 800, 4]),
    ],
)
def test_boxes_without_a_ref(recorder, eyes, box, expected):
    recorder.push("screen", numbered(1, (800, 600)))
    answer = eyes.crop(box=box)
    assert answer.meta["box"] == expected
    assert pixels(answer).shape == (expected[3] - expected[1], expected[2] - expected[0], 3)


@pytest.mark.parametrize("size", [(1, 1), (3, 5), (161, 121), (8192, 2), (2, 8192)])
def test_any_size_is_recorded_and_may_change(recorder, eyes, size):
    recorder.push("screen", np.full((size[1], size[0], 3), 200, np.uint8), at=0)
    recorder.push("screen", numbered(7), at=1)
    assert np.abs(pixels(eyes.frame(at=0.5)).astype(int) - 200).max() <= 3
    assert "picture is blank" in eyes.frame(at=0.5).meta["notes"]
    assert number_in(eyes.frame(at=1)) == 7
    assert eyes.replay().jpeg


def test_a_frame_past_the_size_limit_is_refused(recorder):
    with pytest.raises(OrielError, match=r"8193x2.*8192"):
        recorder.push("screen", np.zeros((2, 8193, 3), np.uint8))


def test_a_cut_becomes_a_keyframe_and_the_frames_around_it_stay_exact(home, recorder, eyes):
    for number in range(12):
        frame = numbered(number)
        frame[:60] = np.random.default_rng(number // 6).integers(0, 256, (60, 320, 1))
        recorder.push("screen", frame, at=number)
    recorder.close()
    with Store(home) as store:
        assert [row[0] for row in store._index.rows("SELECT number FROM frames WHERE number = keyframe")] == [0, 6]
    assert [number_in(eyes.frame(at=at)) for at in (11, 5, 6, 7)] == [11, 5, 6, 7]


def test_the_last_frames_are_given_after_the_end_of_two_decks_is_forgotten(home, eyes):
    with Recorder(home=home) as recorder:
        for number in range(10):
            recorder.push("game", numbered(number), at=number)
            recorder.push("camera", numbered(100 + number), at=number + 0.4)
    oriel("forget", "--session", 1, "--from", 6.2, "--yes")
    pair = eyes.frame()
    assert pair.meta["decks"] == ["game", "camera"]
    assert eyes.frame(at=pair.meta["at"]).jpeg == pair.jpeg
    for deck, last in (("game", 5), ("camera", 104)):
        assert number_in(eyes.frame(deck=deck)) == number_in(eyes.crop(deck=deck)) == last
        assert eyes.replay(deck=deck).jpeg
        assert eyes.replay(deck=deck, seconds=0.1).jpeg
    with pytest.raises(OrielError, match="forgotten"):
        eyes.frame(deck="camera", at=5.5)
