"""`look` with `until`, on a terminal whose frames are pushed."""

import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from oriel import Eyes, OrielError
from oriel.recognize.lookout import Lookout
from oriel.recognize.ocr import Ocr
from oriel.recognize.phrases import Phrases
from tests.support.helpers import oriel
from tests.support.rigs import eventually
from tests.support.writing import DARK, quotations, screen, traces

PROMPT = ["> tell me when it has finished", "I will wait for that.", "$ make"]
ROWS = 12


class Terminal:
    def __init__(self, recorder, *lines):
        self.recorder, self.lines, self.at = recorder, [], -0.1
        self.print(*lines)

    def print(self, *lines):
        self.lines += lines
        self.show(self.lines[-ROWS:])

    def show(self, lines):
        self.at += 0.1
        self.recorder.push("screen", terminal(lines), at=self.at)


def terminal(lines):
    return screen((8, 4, "\n".join(lines)), size=(480, 264), colours=DARK, face="DejaVuSansMono.ttf")


def log(start, stop):
    return [f"[{number}] Compiling unit_{number * 37 % 101}.c" for number in range(start, stop)]


@pytest.fixture(autouse=True)
def _patience(monkeypatch):
    """So that a slow machine reads as much as a fast one."""
    monkeypatch.setattr("oriel.looks.actions.until.CATCH_UP_SECONDS", 60)


def until(eyes, since, words="finished|failed", **more):
    return eyes.look(until=words, since=since.look_id, wait=0.01, **more)


def test_lines_that_scrolled_by_between_calls_are_told_in_turn_and_few_are_read(eyes, recorder, monkeypatch):
    read, spell = [], Ocr.spell
    monkeypatch.setattr(Ocr, "spell", lambda self, rgb: read.append(1) or spell(self, rgb))
    shell = Terminal(recorder, *PROMPT)
    answer = eyes.look()
    lines = [*log(0, 71), "test_a FAILED", "test_b FAILED", *log(71, 147), "Build finished", *log(147, 166)]
    for first in range(0, len(lines), 5):
        shell.print(*lines[first : first + 5])
    for expected in ("test_a FAILED", "test_b FAILED", "Build finished"):
        answer = until(eyes, answer)
        assert (quotations(answer), answer.jpeg, answer.meta["notes"]) == ([expected], None, [])
        assert answer.meta["until"]["met"]
    assert len(read) < len(lines) / 2
    assert quotations(eyes.crop(ref=f"{answer.look_id}u1", mode="text")) == ["Build finished"]
    assert "not yet" in until(eyes, answer).text
    assert eyes.look(since=answer.look_id).jpeg


def test_a_waiting_call_is_answered_when_the_line_comes(eyes, recorder, monkeypatch):
    watching, work = [], Lookout.work
    monkeypatch.setattr(Lookout, "work", lambda *arguments: watching.append(1) or work(*arguments))
    shell = Terminal(recorder, *PROMPT)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(eyes.look, until=["OK", "done"], mode="picture")
        eventually(lambda: watching)
        shell.print("the broken link is undone")
        shell.print("ok")
        assert quotations(waiting.result()) == ["ok"]
        assert waiting.result().jpeg


def test_what_was_on_screen_does_not_count_but_the_same_words_printed_again_do(eyes, recorder):
    shell = Terminal(recorder, *log(0, 6), "Build finished", *PROMPT)
    first = eyes.look()
    shell.show(["Another window"])
    shell.print()
    shell.lines[-3] += " _"
    shell.print()
    shell.print('look(until: "finished|failed")', *log(6, 9))
    waited = until(eyes, first)
    assert f"not yet; ask again with since={waited.look_id}" in waited.text
    shell.print("Build finished")
    assert "not yet" in until(eyes, waited, box="top").text
    assert quotations(until(eyes, waited, box="bottom")) == ["Build finished"]


def test_a_long_line_in_red_is_cut_around_its_phrase(eyes, recorder):
    size, red = (1900, 40), ((0, 0, 0), (205, 0, 0))
    recorder.push("screen", np.zeros((40, 1900, 3), np.uint8), at=0)
    first = eyes.look()
    words = "Some Words Before It " * 6 + "link failed" + " And Some After" * 6
    recorder.push("screen", screen((4, 10, words), size=size, colours=red), at=1)
    answer = until(eyes, first)
    assert re.fullmatch(r"\.\.\..* link failed And .*\.\.\.", quotations(answer)[0])
    assert answer.meta["cost"]["total_tokens"] <= 300


def test_frames_that_there_was_no_time_for_are_named_and_then_read(eyes, recorder, monkeypatch):
    shell = Terminal(recorder, *PROMPT)
    first = eyes.look()
    for lines in (log(0, 5), ["link failed"], *(log(start, start + 5) for start in range(5, 45, 5))):
        shell.print(*lines)
    with monkeypatch.context() as hurried:
        hurried.setattr(Lookout, "_catch_up", lambda self: None)
        hurried.setattr("oriel.looks.actions.until.CATCH_UP_SECONDS", 0)
        waited = until(eyes, first)
    assert f"not all read from 0.000 to 1.000; since={waited.look_id} reads on" in waited.meta["notes"]
    assert quotations(until(eyes, waited)) == ["link failed"]


def test_credentials_stay_hidden_and_the_words_are_forgotten_with_their_footage(home, eyes, recorder):
    shell = Terminal(recorder, *PROMPT)
    first = eyes.look()
    shell.print("Password:", "Xk7$mq2Lp9z", "zugzwang failed, password=hunter2x9")
    assert "not yet" in until(eyes, first, "hunter2|Xk7").text
    assert quotations(until(eyes, first)) == ["zugzwang failed, password=[redacted]"]
    shell.at += 20
    shell.show([])
    eyes.look(until="zugzwang", wait=0.01)
    oriel("forget", "--session", 1, "--from", 0, "--to", 5, "--yes")
    assert traces(home, "zugzwang") == []


def test_quiet_needs_no_ocr_and_counts_across_calls(home, recorder, monkeypatch):
    monkeypatch.setattr("oriel.recognize.ocr.is_installed", lambda: False)
    shell = Terminal(recorder, *PROMPT)
    with Eyes(home) as eyes:
        answer = eyes.look()
        for second, lines in ((4, ["compiling"]), (8, ["linking"]), (12, []), (16, [])):
            shell.at = second - 0.1
            shell.print(*lines)
            answer = until(eyes, answer, "quiet:10")
            assert "not yet" in answer.text
        assert "quiet since" in until(eyes, answer, "quiet").text
        shell.at = 18.5
        shell.print()
        assert "quiet since 8.000" in until(eyes, answer, "quiet:10").text
        with pytest.raises(OrielError, match=r"the user can run.*text.*quiet"):
            until(eyes, answer)


@pytest.mark.parametrize("words", ["|", "quiet:0", "quiet:soon", "done|quiet:5", "err.*", "(a|b)", "x" * 61])
def test_what_cannot_be_waited_for_is_refused(eyes, words):
    with pytest.raises(OrielError, match="until="):
        eyes.look(until=words)


def test_a_phrase_begins_a_word_and_its_number_does_not_run_on():
    phrases = Phrases(["fail", "step 1", "100%", "完成"])
    assert all(map(phrases.found_in, ["3 FAILED", "faiIed", "Step1 of 9", "[100%]", "已完成"]))
    assert not any(map(phrases.found_in, ["xfail", "step 12", "1100%", "a|fail|step 1"]))


def test_a_phrase_that_wraps_is_met_by_its_last_line(eyes, recorder):
    shell = Terminal(recorder, *PROMPT)
    first = eyes.look()
    shell.print("Nothing here speaks of space,", "is full of other words though.")
    assert "not yet" in until(eyes, first, "disk is full|Größe").text
    shell.print("The upload stopped because the disk")
    shell.print("is full. Free some space.")
    met = until(eyes, first, "disk is full|Größe")
    assert quotations(met) == ["The upload stopped because the disk is full. Free some space."]
    shell.print("and then it printed the word GROS", "SE in capitals")
    assert quotations(until(eyes, met, "disk is full|Größe")) == ["and then it printed the word GROS SE in capitals"]


def test_quiet_says_where_a_counter_still_ticks(eyes, recorder):
    shell = Terminal(recorder, *PROMPT)
    first = eyes.look()
    for second in range(1, 10):
        shell.at = second - 0.1
        shell.show([*PROMPT, f"downloaded {second}%"])
    assert re.search(r"quiet since .*\nnote: .* still ticks in native:", until(eyes, first, "quiet:4").text)
