"""Reading a stretch of footage: what is read, when it is said to have come, and in what order it is got to."""

import re

import psutil
import pytest

from oriel import Eyes, Recorder
from oriel.base.clock import SECOND_US
from oriel.recognize.ocr import Ocr
from oriel.recognize.reader import Reader
from oriel.store.events import Event, log_events, unread_of
from oriel.store.store import Store
from tests.support.helpers import mounted, oriel
from tests.support.planted.clips import encode
from tests.support.rigs import eventually
from tests.support.writing import quotations, screen

LOG = [f"Step {number} wrote {word}.o" for number, word in enumerate(("alder", "birch", "cedar", "damson", "elm"), 1)]
COMMAND = "make install prefix"


def shell(tenth):
    """A line of the log comes each second and scrolls the rest. Then a command is typed."""
    lines = LOG[: tenth // 10 + 1][-3:]
    return screen((10, 10, "\n".join(lines)), (10, 100, COMMAND[: max(0, tenth - 50)]), size=(320, 128))


def times_of(answer):
    rows = (re.match(r"(?:\S+t\d+ |session \d+ at )?(\d+\.\d+) (.*)", line) for line in answer.text.splitlines())
    return {text: float(row[1]) for row in rows if row for text in re.findall(r'"(.*?)"', row[2])}


def test_each_line_is_read_once_and_told_at_the_time_it_came(home, recognised, monkeypatch):
    with Recorder(home=home) as recorder:
        for tenth in range(100):
            recorder.push("screen", shell(tenth), at=tenth / 10)
    monkeypatch.setattr(Ocr, "find", None)
    came = {**{line: float(second) for second, line in enumerate(LOG)}, COMMAND: 6.9}
    with Eyes(home, mode="text") as eyes:
        first = eyes.replay()
        assert sorted(recognised) == sorted(came)
        assert times_of(first) == times_of(eyes.watch()) == came
        assert times_of(eyes.watch(query="cedar")) == {LOG[2]: 2}
        assert eyes.replay().text.splitlines()[1:-1] == [
            line.replace("1t", "4t", 1) for line in first.text.splitlines()[1:-1]
        ]


def test_a_replay_reads_only_what_it_has_room_for(home, recognised):
    rows = [f"Ledger entry {number * 7919} is settled by the bank" for number in range(1, 41)]
    with Recorder(home=home) as recorder:
        for tenth in range(30):
            toast = [(400, 20, "Upload 48213 failed")] if 10 <= tenth < 16 else []
            recorder.push("screen", screen((10, 5, "\n".join(rows)), *toast, size=(560, 864)), at=tenth / 10)
    with Eyes(home, mode="text") as eyes:
        answer = eyes.replay(budget=600)
    assert "Upload 48213 failed" in quotations(answer)
    assert f" +{len(rows) + 1 - len(quotations(answer))}" in answer.text
    assert len(recognised) < len(rows) / 2


def test_a_long_line_that_differs_in_one_digit_is_not_taken_for_the_last(home):
    lines = [
        f"Checked all the files of the archive on the shared drive, and {count} of them differ" for count in "3856"
    ]
    with Recorder(home=home) as recorder:
        for tenth in range(4 * 27):
            recorder.push("screen", screen((10, 10, lines[tenth // 27]), size=(640, 48)), at=tenth / 10)
    with Eyes(home) as eyes:
        assert times_of(eyes.watch()) == {line: round(2.7 * number, 1) for number, line in enumerate(lines)}


def test_what_format_1_had_read_is_not_read_again_when_its_states_are_found(home):
    with Recorder(home=home) as recorder:
        for second in range(3):
            recorder.push("screen", shell(10 * second), at=second)
    with Eyes(home) as eyes, Store(home) as store:
        eyes.watch()
        store._index.run("UPDATE events SET at_us = at_us + 300000 WHERE kind = 'shown'")  # By moments, so later.
        store._index.run("DELETE FROM states")
        store._index.run("INSERT INTO untracked VALUES (1, 0, 2000001)")
        before = times_of(eyes.watch())
        eyes.replay(seconds=10)
        assert store._index.value("SELECT count(*) FROM states")
        assert times_of(eyes.watch()) == before == {line: second + 0.3 for second, line in enumerate(LOG[:3])}


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    """Five minutes of slides. One comes just as a minute begins."""
    path = tmp_path_factory.mktemp("talk") / "talk.mp4"
    titles = {0: "Welcome aboard", 60: "Quarterly figures", 131: "Zugzwang explained", 250: "Any questions"}
    slides = {at: screen((10, 10, "Acme seminar"), (10, 50, title), size=(192, 96)) for at, title in titles.items()}
    encode(path, (slides[max(at for at in slides if at <= second)] for second in range(300)), 1)
    return path, {"Acme seminar": 0, **{title: at for at, title in titles.items()}}


def test_a_long_file_is_searched_first_where_the_word_was_said(home, talk, monkeypatch):
    (path, came), starts, log = talk, [], Reader.log
    monkeypatch.setattr("oriel.ingest.importer.QUICK_PACKETS", 100)
    monkeypatch.setattr("oriel.recognize.ocr.spare_threads", lambda recording: 1)
    monkeypatch.setattr(Reader, "log", lambda *given: starts.append(given[2] // SECOND_US) or log(*given))
    with Eyes(home, allow=[path.parent], read_seconds=0) as hurried, Store(home) as store:
        assert "not searched: session 1 text 0.000" in hurried.watch(session=str(path), query="zugzwang").text
        log_events(store, [Event(1, "subtitle", 140 * SECOND_US, 141 * SECOND_US, "a zugzwang")])
    with Eyes(home, allow=[path.parent], read_seconds=600) as eyes:
        found = eyes.watch(session=str(path), query="zugzwang explained")
        assert (times_of(found), found.meta["notes"]) == ({"Zugzwang explained": 131}, [])
        assert (starts[0], {*starts[1:3]}) == (120, {60, 180})
        assert times_of(eyes.watch(session=1)) == {**came, "a zugzwang": 140}


def test_a_server_reads_on_after_a_call_that_ran_out_of_time(home, talk):
    oriel("import", talk[0], "--home", home)
    (home / "oriel.toml").write_text("read_seconds = 1e-6")
    with mounted(home) as mount, Store(home) as store:
        assert "not searched" in mount.call("watch", query="questions").text
        readers = [one for one in psutil.Process().children(True) if "oriel.recognize.background" in one.cmdline()]
        eventually(lambda: not unread_of(store, 1))
        assert times_of(mount.call("watch", query="questions")) == {"Any questions": 250}
    assert len(readers) == 1
    eventually(lambda: not readers[0].is_running())
