"""Sensors, the three tempos and grounding. The tests turn the loop's clock by hand."""

import itertools
import threading

import numpy as np
import pytest

from oriel import Eyes, OrielError
from oriel.agent import Loop, Sensors, ground
from oriel.base.geometry import Box
from tests.support.helpers import number_in, numbered, oriel, pixels

RED = (220, 30, 30)


@pytest.fixture
def eyes(home):
    with Eyes(home, model="claude") as opened:
        yield opened


@pytest.fixture
def show(recorder):
    """Push a frame, a second of footage after the one before."""
    seconds = itertools.count()
    return lambda frame: recorder.push("screen", frame, at=next(seconds))


def desk(*boxes, size=(640, 360), paper=240):
    frame = np.full((size[1], size[0], 3), paper, np.uint8)
    for box in boxes:
        frame[box.slices] = RED
    return frame


def stepped(loop, *times):
    for now in times:
        loop.step(now)
        loop.wait()


def test_sensors_tell_each_change_once_and_leave_no_audit_record(show, eyes):
    show(desk())
    sensors = Sensors(eyes)
    assert not sensors.read().changed()
    show(desk(bar := Box(0, 0, 160, 180)))
    reading = sensors.read()
    assert [reading.changed(box) for box in ("all", "top-left", bar, "right")] == [True, True, True, False]
    assert reading.share(RED, "top-left") == pytest.approx(0.5, abs=0.01)
    assert reading.share("#dc1e1e", bar, tolerance=8) == 1
    assert reading.share("blue") == 0
    assert not sensors.read().changed()
    with pytest.raises(OrielError, match="not a colour"):
        reading.share("reddish")
    assert eyes.look().look_id == 1


def test_something_that_came_and_went_between_readings_is_one_moment(show, eyes):
    show(desk())
    sensors = Sensors(eyes)
    sensors.read()
    popup = desk(box := Box(400, 280, 600, 340))
    popup[300:320, 420:580:4] = 255
    for frame in (desk(), popup, desk(), desk(), desk()):
        show(frame)
    (flash,) = [moment for moment in sensors.read().moments if moment.kind == "flash"]
    assert flash.box.overlap(box).area > box.area / 4
    assert sensors.read().moments == []


def test_a_tick_is_skipped_unless_something_changed_in_its_box(show, eyes):
    show(desk())
    looks = []
    loop = Loop(eyes, tactical=looks.append, box="left", tactical_hz=2, tactical_budget=500)
    stepped(loop, 0, 0.2, 0.5)
    show(desk(right := Box(500, 100, 600, 200)))
    stepped(loop, 1)
    assert len(looks) == 1
    show(desk(right, Box(50, 100, 150, 200)))
    stepped(loop, 1.2)
    assert len(looks) == 1
    stepped(loop, 1.5, 2)
    assert loop.counts == {"readings": 7, "tactical": 2, "unchanged": 3}
    assert "changed:" in looks[1].text
    assert all(look.jpeg and look.meta["cost"]["total_tokens"] <= 500 for look in looks)
    assert eyes.look().look_id == 3


def test_a_slow_model_skips_ticks_holds_up_no_other_tempo_and_then_sees_the_present(show, eyes):
    seen, readings, thinking, done, pondered = [], [], threading.Event(), threading.Event(), threading.Event()

    def slow(look):
        seen.append(number_in(look))
        thinking.set()
        assert done.wait(30)

    loop = Loop(eyes, reflex=readings.append, tactical=slow, deliberate=lambda look: pondered.set(), tactical_hz=1)
    show(numbered(1))
    loop.step(0)
    assert thinking.wait(30)
    assert pondered.wait(30)
    for second, number in enumerate((0x00FF, 0xFF00, 0x0F0F), 1):
        show(numbered(number))
        loop.step(second)
    done.set()
    loop.wait()
    stepped(loop, 4, 5)
    assert (seen, len(readings), loop.counts["busy"]) == ([1, 0x0F0F], 6, 3)


def test_deliberation_comes_on_time_and_on_a_scene_change(show, eyes):
    looks = []
    loop = Loop(eyes, deliberate=looks.append, deliberate_seconds=20)
    show(desk())
    stepped(loop, 0)
    show(desk(Box(50, 100, 150, 200)))
    stepped(loop, 5, 19)
    assert len(looks) == 1
    stepped(loop, 20)
    show(desk(paper=20))
    stepped(loop, 21)
    assert len(looks) == 2
    stepped(loop, 22, 30)
    assert [int(pixels(look)[0, 0, 0] > 128) for look in looks] == [1, 1, 0]


def test_a_budget_that_fits_no_picture_is_refused_before_anything_runs(home, eyes):
    with Eyes(home) as dear, pytest.raises(OrielError, match=r"tactical_budget=600 fits no picture.*`any`.*needs 1\d"):
        Loop(dear, tactical=print)
    with pytest.raises(OrielError, match="deliberate_budget=100 fits no picture"):
        Loop(eyes, deliberate=print, deliberate_budget=100)
    with pytest.raises(OrielError, match=r"tactical_hz=9.*at most 4"):
        Loop(eyes, tactical_hz=9)
    with pytest.raises(OrielError, match="native:1,2,3,4"):
        Loop(eyes, box="1,2,3,4")
    with Eyes(home, mode="text") as blind, pytest.raises(OrielError, match="Nothing is being recorded"):
        Loop(blind, tactical=print).run()


def test_a_run_waits_out_a_pause_raises_what_a_model_raised_and_ends_with_the_recording(show, recorder, eyes):
    show(desk())
    with pytest.raises(ZeroDivisionError):
        Loop(eyes, tactical=lambda look: 1 / 0).run(30)
    loop = Loop(eyes, reflex=lambda reading: recorder.close())
    oriel("pause")
    loop.step(0)
    assert not loop.counts
    oriel("resume")
    show(desk())
    loop.run()
    assert loop.counts == {"readings": 1}


def reddest(answer):
    """A stand-in for a model, which boxes what is red in the picture that it is given."""
    rgb = pixels(answer).astype(int)
    redness = rgb[..., 0] - rgb[..., 1]
    rows, columns = np.nonzero(redness > max(20, redness.max() / 2))
    return (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1) if len(rows) else None


@pytest.mark.parametrize("target", [Box(1203, 707, 1216, 718), Box(1907, 1069, 1920, 1080)])
def test_grounding_gives_exact_source_pixels_of_the_frame_that_was_looked_at(show, eyes, target):
    def point(answer):
        show(desk(size=(1920, 1080)))
        return reddest(answer)

    show(desk(target, size=(1920, 1080)))
    found = ground(eyes, point, budget=400)
    assert (found.deck, found.box) == ("screen", target)
    assert all(answer.meta["cost"]["total_tokens"] <= 400 for answer in (found.look, found.crop))
    assert ground(eyes, reddest) is None


def test_grounding_takes_a_point_on_either_deck_and_needs_a_picture(recorder, home, eyes):
    recorder.push("game", desk())
    recorder.push("map", desk(Box(300, 200, 310, 210)))
    found = ground(eyes, lambda answer: np.reshape(reddest(answer), (2, 2)).mean(axis=0))
    assert (found.deck, found.centre) == ("map", (305, 205))
    with Eyes(home) as dear, pytest.raises(OrielError, match=r"needs a picture.*no picture fits"):
        ground(dear, reddest)
