"""`forget` takes all that repeats what it is given, with or without its footage, and nothing that it did not list."""

import json
import shutil
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from oriel import Eyes, Recorder, import_video
from oriel.base import clock
from oriel.cli import main
from oriel.ingest.opening import open_store
from oriel.store.maintenance.forget import Scope, forget, plan_forgetting
from oriel.store.maintenance.related import Stretch
from oriel.store.store import Store
from tests.looks.test_watch import Talk
from tests.support.clock import ManualClock
from tests.support.helpers import number_in, numbered
from tests.support.writing import traces

DAY_S = 86400


@pytest.fixture
def run(capsys):
    """A command's output. `forget` does not ask."""

    def command(*words, status=0):
        assert main([*map(str, words), *(["--yes"] if words[0] == "forget" else [])]) == status
        return "".join(capsys.readouterr())

    return command


def gone(eyes, *answers):
    return ["forgotten" in eyes.audit(answer.look_id).meta for answer in answers]


def still(home, number=1):
    with Recorder(home=home) as recorder:
        recorder.push("screen", numbered(number))
    return recorder.session


def is_stored(home, answer):
    return any(answer.jpeg[-400:-100] in path.read_bytes() for path in home.glob("audit.db*"))


@contextmanager
def days_ago(home, days):
    """A server's recording and its model, back then."""
    then = ManualClock()
    then.step_wall(-days * DAY_S)
    with Recorder(home=home, brief=True, clock=then) as recorder, Eyes(home, clock=then) as eyes:
        yield then, recorder, eyes


@pytest.fixture(params=["format 2", "format 1"])
def rolled(request, home):
    """When a session began that has rolled over, and its looks at 0, 100 and 200 s."""
    with days_ago(home, 3) as (then, recorder, eyes):
        began_us, looks = then.wall_us(), []
        for number in range(3):
            recorder.push("screen", numbered(number + 1))
            looks.append(eyes.play_look(f"my word is zugzwang{number}"))
            then.advance(100)
    with open_store(home) as store:
        assert not [*home.glob("footage/*/*")]
        if request.param == "format 1":
            store._audit.run("DELETE FROM starts")
    return began_us, looks


@pytest.mark.parametrize("words", [["--last", "7d"], ["--session", 1], ["--all"]], ids=lambda words: words[0])
def test_looks_go_though_their_footage_has_rolled_over(home, rolled, run, words):
    assert "nothing to forget" in run("forget", "--last", "2d")
    with Eyes(home) as eyes:
        search = eyes.watch(query="ZUGZWANG1 please")
        assert "looks (1-" in run("forget", *words)
        assert all(gone(eyes, *rolled[1], search))
    assert traces(home, "zugzwang") == []
    assert not any(is_stored(home, look) for look in rolled[1])


@pytest.mark.parametrize("way", ["session time", "clock time", "clock time in a session"])
def test_part_of_a_session_that_has_rolled_over_takes_just_its_looks(home, rolled, run, way):
    began_us, looks = rolled
    start, end = (at if way == "session time" else clock.iso(began_us + clock.to_us(at)) for at in (50, 150))
    run("forget", *([] if way == "clock time" else ["--session", 1]), "--from", start, "--to", end)
    with Eyes(home) as eyes:
        assert gone(eyes, *looks) == [False, True, False]


def test_a_search_goes_if_its_query_holds_a_forgotten_word(home, eyes, run):
    with Store(home) as store:
        Talk(store, 60, ago=600).say({5: "hello there", 20: "the café xylographs 비밀번호", 40: "goodbye"})
    holding = [eyes.watch(query=query) for query in ("Xylograph nowhere", "pass:CAFE", "내비밀은", "밀")]
    others = [eyes.watch(query=query) for query in ("hello", "nowhere", "호랑이")]
    assert "3 looks (1-3): a search whose" in run("forget", "--session", 1, "--from", 15, "--to", 25)
    assert gone(eyes, *holding, *others) == [True] * 4 + [False] * 3
    assert traces(home, "xylograph") == []


def test_a_search_that_found_nothing_goes_with_footage_that_was_never_read(home, eyes, run):
    before = eyes.watch(query="earlier")
    still(home)
    with Eyes(home, read_seconds=0) as hurried:
        after = hurried.watch(query="zugzwang")
    run("forget", "--session", 1)
    assert gone(eyes, before, after) == [False, True]


def test_unchanged_answers_and_words_during_a_pause_go_with_their_time(home, run):
    with days_ago(home, 0) as (then, recorder, eyes):
        recorder.push("screen", numbered(1))
        first = eyes.look()
        then.advance(1)
        recorder.push("screen", numbered(1))
        unchanged = eyes.look(since=first.look_id)
        run("pause")
        paused = eyes.play_look("zugzwang")
        then.advance(100)
        later = eyes.play_look("innocent")
    run("forget", "--session", 1, "--from", 0.5, "--to", 1)
    with Eyes(home) as eyes:
        assert gone(eyes, first, unchanged, paused, later) == [True, True, True, False]


def test_a_forgotten_files_name_goes_from_listings(home, eyes, run, tmp_path):
    still(home)
    earlier = eyes.sessions()
    (tmp_path / "zugzwang.jpg").write_bytes(eyes.frame().jpeg)
    session = import_video(tmp_path / "zugzwang.jpg", home)
    naming = eyes.sessions()
    run("forget", "--session", session)
    assert gone(eyes, earlier, naming) == [False, True]
    assert traces(home, "zugzwang") == []


def test_a_shared_picture_stays_for_the_others_until_they_are_named(home, eyes, run):
    still(home)
    looks = [eyes.frame() for _ in range(5)]
    run("keep", "--look", 1)
    plan = run("forget", "--look", 2)
    assert "oriel forget --look 3-5\nKept, so spared unless you name them:\n  oriel forget --look 1\n" in plan
    assert [eyes.audit(look.look_id).jpeg == look.jpeg for look in looks] == [True, False, True, True, True]
    run("forget", "--look", "1-5")
    assert gone(eyes, *looks) == [False, True, True, True, True]
    assert eyes.audit(1).jpeg == looks[0].jpeg
    run("forget", "--look", 1)
    assert not is_stored(home, looks[0])
    assert json.loads(run("status", "--json"))["pictures"]["bytes"] == 0


def test_a_picture_is_outside_the_buffer_while_any_of_its_looks_is_kept(home, eyes, run):
    def buffered():
        return json.loads(run("status", "--json"))["pictures"]["bytes"]

    still(home)
    look, _, _ = eyes.frame(), eyes.frame(), eyes.frame()
    run("keep", "--look", "1,2")
    run("keep", "--look", 2, "--undo")
    run("keep", "--look", 3, "--undo")
    assert buffered() == 0
    run("forget", "--look", 1)
    assert buffered() == len(look.jpeg)
    assert "no stored picture" in run("keep", "--look", 1, status=1)


@pytest.mark.parametrize("words", [["--last", 5], ["--all"]], ids=lambda words: words[0])
def test_what_is_kept_goes_only_when_it_is_named(home, eyes, run, words):
    kept, other = still(home, 1), still(home, 2)
    look = eyes.frame(session=other)
    run("keep", "--session", kept)
    run("keep", "--look", look.look_id)
    assert "name them:\n  oriel forget --session 1\n  oriel forget --look 1\n" in run("forget", *words)
    assert "nothing to forget" in run("forget", "--session", other)
    (home / "index.db").unlink()  # A rebuild carries out the removals again.
    assert [entry["id"] for entry in eyes.sessions().meta["sessions"]] == [kept]
    assert eyes.audit(look.look_id).jpeg == look.jpeg
    run("forget", "--session", kept)
    assert not [*home.glob("footage/*/*")]


def test_all_works_while_recording_and_takes_files_too(home, eyes, recorder, run, tmp_path):
    recorder.push("screen", numbered(1))
    look = eyes.look()
    (tmp_path / "a.jpg").write_bytes(look.jpeg)
    import_video(tmp_path / "a.jpg", home)
    (stray := home / "footage" / "9").mkdir()
    (stray / "1-0.nut").write_bytes(b"left by a lost index")
    run("forget", "--all")
    assert not [*home.glob("footage/*/*")]
    assert not is_stored(home, look)
    recorder.push("screen", numbered(2))
    assert number_in(eyes.look()) == 2


def test_a_look_given_while_the_user_decides_goes_with_its_footage(home, eyes):
    with Store(home) as store:
        plan = plan_forgetting(store, Scope([Stretch(still(home))]))
        late = eyes.frame()
        assert forget(store, plan) == {late.look_id}
    assert not is_stored(home, late)


def test_a_format_1_mark_on_a_picture_becomes_a_mark_on_its_looks(home, run):
    shutil.unpack_archive(Path(__file__).parent.with_name("stores") / "format-1.zip", home)
    with closing(sqlite3.connect(home / "audit.db")) as audit, audit:
        audit.execute("UPDATE pictures SET kept = 1 WHERE sha256 = (SELECT sha256 FROM looks WHERE id = 2)")
    assert "oriel forget --session 1\n  oriel forget --look 2\n" in run("forget", "--all")
    with Eyes(home) as eyes:
        assert [bool(eyes.audit(look_id).jpeg) for look_id in (1, 2, 3)] == [False, True, False]
