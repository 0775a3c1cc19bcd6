"""`look` with `since`, `wait` and `box`."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from oriel import Eyes, OrielError, Recorder
from tests.change.test_detector import blank, toast, written
from tests.looks.test_replay import PAGE, flash, play, red
from tests.support.clock import ManualClock
from tests.support.helpers import oriel, pixels
from tests.support.rigs import eventually


def test_an_unchanged_screen_costs_a_line_and_one_character_brings_the_picture(recorder, eyes):
    recorder.push("screen", written(blank(), "count 18"))
    first = eyes.look()
    same = eyes.look(since=first.look_id)
    assert (same.jpeg, len(same.text.splitlines())) == (None, 2)
    assert same.meta["cost"]["total_tokens"] <= 130
    recorder.push("screen", written(blank(), "count 19"))
    changed = eyes.look(since=same.look_id)
    x0, y0, x1, y1 = map(int, re.search(r"changed: local native:(\S+)", changed.text)[1].split(","))
    assert changed.jpeg
    assert 330 < x0 < x1 < 390
    assert 190 < y0 < y1 < 230
    assert eyes.look(since=changed.look_id).jpeg is None


def test_no_change_is_lost_however_fast_frames_are_pushed(recorder, eyes):
    play(recorder, (0, blank(0)))
    last = eyes.look()
    for number in range(1, 8):
        play(recorder, (number / 100, blank(30 * number)))
        assert (last := eyes.look(since=last.look_id)).jpeg


def test_a_blinking_caret_leaves_the_screen_unchanged(recorder, eyes):
    lit = blank()
    lit[200:218, 300:302] = 0
    play(recorder, (0, blank()))
    last = eyes.look()
    for blink in range(1, 6):
        play(recorder, (0.53 * blink, lit if blink % 2 else blank()))
        assert (last := eyes.look(since=last.look_id)).jpeg is None


def test_box_limits_which_changes_count_and_the_others_are_not_forgotten(recorder, eyes):
    play(recorder, (0, blank()))
    first = eyes.look()
    play(recorder, (1, written(blank(), "new", 800, 480)))
    elsewhere = eyes.look(since=first.look_id, box="top-left")
    assert elsewhere.jpeg is None
    assert eyes.look(since=elsewhere.look_id, box="bottom-right").jpeg


def test_what_came_and_went_between_looks_is_noted_with_a_ref(recorder, eyes):
    play(recorder, (0, PAGE))
    first = eyes.look()
    play(recorder, *flash(2), (4, PAGE))
    answer = eyes.look(since=first.look_id)
    ref = re.fullmatch(r"something came and went at 2.000; crop ref (\w+)", answer.meta["notes"][0])[1]
    assert not red(pixels(answer))
    assert red(pixels(eyes.crop(ref=ref)))
    assert not red(pixels(eyes.frame(ref=answer.look_id)))
    assert eyes.look(since=answer.look_id).jpeg is None


def test_a_replay_counts_as_having_seen_its_window(recorder, eyes):
    play(recorder, (0, PAGE), *flash(2), (4, PAGE))
    assert eyes.look(since=eyes.replay().look_id).jpeg is None


def test_a_look_of_other_decks_is_nothing_to_compare_with(recorder, eyes):
    recorder.push("screen", blank())
    first = eyes.look()
    recorder.push("game", blank(20))
    assert eyes.look(since=first.look_id).jpeg


def test_a_change_during_a_pause_is_not_missed(recorder, eyes):
    recorder.push("screen", blank())
    first = eyes.look()
    oriel("pause")
    oriel("resume")
    recorder.push("screen", toast(blank()))
    assert red(pixels(eyes.look(since=first.look_id)))


def test_wait_returns_the_change_and_holds_up_no_other_call(recorder, eyes):
    recorder.push("screen", blank())
    first = eyes.look()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(eyes.look, since=first.look_id, wait=30)
        assert eyes.look().jpeg
        assert not waiting.done()
        recorder.push("screen", toast(blank()))
        assert red(pixels(waiting.result(20)))


def test_wait_ends_though_the_picture_never_settles(recorder, eyes):
    recorder.push("screen", blank())
    first, levels = eyes.look(), iter(range(0, 10**6, 50))
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(eyes.look, since=first.look_id, wait=50)
        eventually(lambda: recorder.push("screen", blank(next(levels) % 250)) or waiting.done())
    assert "changed: " in waiting.result(20).text


def test_a_wait_goes_by_the_clock_that_it_is_given(home):
    clock = ManualClock()
    with Recorder(home=home, clock=clock) as recorder, Eyes(home, clock=clock) as eyes, ThreadPoolExecutor() as pool:
        recorder.push("screen", blank())
        waiting = pool.submit(eyes.look, wait=50)
        eventually(lambda: clock.advance(50) or waiting.done())
    assert "nothing changed in 50s" in waiting.result(20).text


def test_wait_runs_out_or_is_cancelled(recorder, eyes):
    recorder.push("screen", blank())
    first, cancelled = eyes.look(), threading.Event()
    assert eyes.look(since=first.look_id, wait=0.1).jpeg is None
    assert "nothing changed in 0.1s" in eyes.look(wait=0.1).text
    cancelled.set()
    with pytest.raises(OrielError, match="cancelled"):
        eyes.ask("look", {"since": first.look_id, "wait": 50}, cancelled=cancelled)


def test_a_look_that_had_no_room_for_its_picture_does_not_hold_it_back_from_a_higher_budget(recorder, eyes):
    recorder.push("screen", blank())
    poor = eyes.look(budget=300)
    assert "unchanged" in eyes.look(since=poor.look_id, budget=300).text
    assert eyes.look(since=poor.look_id).jpeg


def test_since_a_crop_only_its_own_part_counts_as_seen(recorder, eyes):
    play(recorder, (0, blank()))
    first = eyes.look()
    assert eyes.look(since=eyes.crop(ref=first.look_id, box="left").look_id).jpeg is None
    play(recorder, (1, written(blank(), "new", 800, 480)))
    for crop in (eyes.crop(box="left"), eyes.crop(ref=first.look_id, box="left", at=1)):
        assert eyes.look(since=crop.look_id).jpeg
        inside = eyes.look(since=crop.look_id, box="top-left")
        assert inside.jpeg is None
        assert eyes.look(since=inside.look_id).jpeg
