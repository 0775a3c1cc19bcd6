"""`crop` with `against`: one place at two times."""

import json

import numpy as np
import pytest
from PIL import Image

from oriel import Eyes, OrielError
from oriel.base.geometry import Box
from tests.change.test_detector import blank, toast, written
from tests.support.helpers import mounted, number_in, numbered, oriel, pixels

BUTTON = Box(500, 300, 770, 340)


def still(eyes, path, frame):
    Image.fromarray(frame).save(path)
    return eyes.frame(session=str(path)).look_id


@pytest.fixture
def files(home, tmp_path):
    with Eyes(home, allow=[tmp_path]) as opened:
        yield opened


def test_with_no_box_it_shows_the_place_that_differs_and_tells_a_shift(recorder, home):
    recorder.push("screen", toast(blank()), at=0)
    recorder.push("screen", toast(blank(), y=308), at=5)
    with mounted(home) as client:
        before, after = (client.call("frame", at=at).look_id for at in (0, 5))
        answer = client.call("crop", ref=str(after), against=str(before))
        assert "no difference" in client.call("crop", ref=str(after), against=str(before), box="top-left").text
        assert [client.call("frame", ref=f"{answer.look_id}t{n}").meta["at"] for n in (1, 2)] == [0, 5]
    assert "moved down 8 px" in answer.text
    assert answer.meta["differences"] == [pytest.approx([500, 300, 770, 348], abs=2)]
    assert answer.meta["box"] == pytest.approx([468, 264, 802, 384], abs=3)
    red = abs(pixels(answer).astype(int) - (180, 30, 30)).max(axis=2) < 25
    assert np.count_nonzero(red.any(axis=1)) == pytest.approx(2 * 40, abs=4)  # Both are there, and no mark hides them.


def test_two_stills_differ_by_a_shade_and_a_box_on_either_half_crops_that_one(files, tmp_path):
    frames = [written(blank(), "Save changes", 100, 100, 15, (shade,) * 3) for shade in (51, 68)]
    before, after = (still(files, tmp_path / f"{n}.png", frame) for n, frame in enumerate(frames))
    answer = files.crop(ref=after, against=before)
    [box] = answer.meta["differences"]
    assert Box(95, 95, 220, 125).overlap(Box(*box)) == Box(*box)
    height, width = pixels(answer).shape[:2]
    halves = [files.crop(ref=answer.look_id, box=[0, y + 20, width, y + height // 2 - 4]) for y in (0, height // 2)]
    assert [half.meta["session"] for half in halves] == [1, 2]
    assert "\nno difference\n" in files.crop(ref=after, against=after).text
    with pytest.raises(OrielError, match="several moments"):
        files.frame(ref=answer.look_id)


def test_text_mode_gives_the_lines_that_differ_on_the_command_line(files, home, tmp_path):
    frames = [written(blank(), "Order summary", 100, 60, 18) for _ in range(2)]
    frames = [written(one, f"Total due {due}", 100, 120, 18) for one, due in zip(frames, (418, 973), strict=True)]
    before, after = (still(files, tmp_path / f"{n}.png", frame) for n, frame in enumerate(frames))
    done = oriel("crop", "--home", home, "--ref", after, "--against", before, "--mode", "text", "--json")
    lines = [line for line in json.loads(done.stdout)["text"].splitlines() if line[0] in "+-"]
    assert [(line[0], line.split(" ", 2)[2]) for line in lines] == [("-", '"Total due 418"'), ("+", '"Total due 973"')]


@pytest.mark.parametrize("session", [1, 2])
def test_forgetting_either_frame_takes_the_answer(files, home, tmp_path, session):
    before, after = (still(files, tmp_path / f"{n}.png", numbered(n)) for n in (1, 2))
    answer = files.crop(ref=after, against=before)
    assert [number_in(files.frame(ref=f"{answer.look_id}t{n}")) for n in (1, 2)] == [1, 2]
    oriel("forget", "--home", home, "--session", session, "--yes")
    assert files.audit(answer.look_id).meta["forgotten"]


def test_history_hides_the_earlier_frame(recorder, eyes, home):
    for number, at in enumerate((0, 1, 100)):
        recorder.push("screen", numbered(number), at=at)
    before, after = (eyes.frame(at=at).look_id for at in (0, 100))
    answer = eyes.crop(ref=after, against=before)
    with Eyes(home, history=30) as limited:
        with pytest.raises(OrielError, match="as far back"):
            limited.crop(ref=after, against=before)
        with pytest.raises(OrielError, match="as far back"):
            limited.frame(ref=f"{answer.look_id}t1")
        assert number_in(limited.frame(ref=f"{answer.look_id}t2")) == 2


def test_frames_of_two_sizes_are_compared_where_they_can_be(files, tmp_path):
    before = still(files, tmp_path / "short.png", toast(blank())[:400])
    answer = files.crop(ref=still(files, tmp_path / "long.png", toast(blank())), against=before)
    assert answer.meta["differences"] == []
    assert "compared only within native:0,0,960,400" in answer.text
