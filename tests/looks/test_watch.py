"""`watch` and search. Words are put in the store directly, except where their reading is what is tested."""

import re

import numpy as np
import pytest

from oriel import Eyes, OrielError, Recorder
from oriel.base.clock import SECOND_US, wall_us
from oriel.store.events import Event
from oriel.store.maintenance.retention import roll_over, usage
from oriel.store.segments import Provenance
from oriel.store.sessions import create_session, ensure_deck
from oriel.store.store import Store
from oriel.store.transcripts import close_transcript, extend_transcript, keep_words, open_transcript
from tests.support.helpers import oriel
from tests.support.writing import quotations, screen, traces


class Talk:
    """A finished session of a microphone, which words can still be added to."""

    def __init__(self, store, seconds, ago=0):
        self.store, began_us = store, wall_us() - (seconds + ago) * SECOND_US
        self.session = create_session(store, "mic", "recorded", began_us)
        self.deck = ensure_deck(store, self.session, "mic")
        self.segment = open_transcript(store, self.deck, 0, began_us, Provenance("mic"))
        extend_transcript(store, self.segment, seconds * SECOND_US)
        close_transcript(store, self.segment)

    def say(self, lines):
        events = [
            Event(self.deck, "said", at * SECOND_US, at * SECOND_US + 900_000, text) for at, text in lines.items()
        ]
        keep_words(self.store, self.segment, events)
        return self


@pytest.fixture
def store(home):
    with Store(home) as opened:
        yield opened


@pytest.fixture
def eyes(home):
    with Eyes(home, read_seconds=600) as opened:
        yield opened


def test_notes_tell_scenes_text_and_gaps_with_times_that_frame_takes(home, eyes, store):
    with Recorder(home=home) as first:
        first.push("other", np.zeros((32, 32), np.uint8), at=0)
        for start, words, colours in ((0, "Chapter one", ("white", "black")), (10, "Chapter two", ("black", "white"))):
            with Recorder(home=home) as recorder:
                for second in range(3):
                    recorder.push("screen", screen((10, 10, words), colours=colours), at=start + second)
    with Eyes(home, read_seconds=0) as hurried:
        unread = hurried.watch(query="chapter")
    assert re.search(r"not searched: session 1 text 0\.000 to 10\.000", unread.text)
    lines = [line for line in eyes.watch().text.splitlines() if " screen " in line]
    assert sorted(lines) == [
        "0.000 screen scene",
        '0.000 screen shown "Chapter one"',
        "10.000 screen scene",
        '10.000 screen shown "Chapter two"',
        "2.000 screen gap to 10.000",
    ]
    assert [float(line.split()[0]) for line in lines] == [0, 0, 2, 10, 10]
    assert quotations(eyes.frame(at="10.000", deck="screen", mode="text")) == ["Chapter two"]
    found = eyes.watch(query="chapter")
    assert quotations(found) == ["Chapter two", "Chapter one"]
    assert found.meta["notes"] == []


def test_since_repeats_and_skips_nothing_even_when_words_come_late(eyes, store):
    rng = np.random.default_rng(4)
    talk, times = Talk(store, 500), rng.permutation(500).tolist()
    answer, told = eyes.watch(), []
    for first in range(0, 500, 50):
        talk.say({at: f"line {at}" for at in times[first : first + 50]})
        answer = eyes.watch(since=answer.look_id, budget=int(rng.integers(400, 1400)))
        told += quotations(answer)
    for _ in range(500):  # Each answer tells a line at the least.
        if "more follows" not in answer.text:
            break
        answer = eyes.watch(since=answer.look_id, budget=2000)
        numbers = [int(line.split()[1]) for line in quotations(answer)]
        assert numbers == sorted(numbers)
        told += quotations(answer)
    assert sorted(told) == sorted(f"line {at}" for at in range(500))
    assert "nothing new" in eyes.watch(since=answer.look_id).text


@pytest.mark.parametrize("count", [600, 6000])
def test_a_long_session_is_covered_evenly_and_can_be_read_on_from_any_time(eyes, store, count):
    Talk(store, count).say({at: f"this is line {at}" for at in range(count)})
    answer = eyes.watch(budget=1500)
    numbers = [int(line.split()[-1]) for line in quotations(answer)]
    assert len(numbers) > 20
    assert max(np.diff([0, *numbers, count])) < count / 12
    assert "even sample" in answer.text
    assert quotations(eyes.watch(at=300, budget=600))[:2] == ["this is line 300", "this is line 301"]


LINES = {
    1: "회의는 내일 서울에서 열립니다",
    2: "我们明天在北京开会",
    3: "Two errors at the Café, NEAR dock-7",
    4: "x OR y",
}


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("서울", [1]),
        ("내일 회의", [1]),
        ("울서", []),
        ("北京", [2]),
        ("京北", []),
        ("cafe ERROR", [3]),
        ("dock-7", [3]),
        ("NEAR", [3]),
        ("OR", [4]),
        ("dock OR x", []),
        ('"dock* (', [3]),
        ("deck:1", []),
        ("dock\0\ud800'; DROP TABLE events; --", []),
    ],
)
def test_a_query_is_only_ever_words(eyes, store, query, found):
    Talk(store, 9).say(LINES)
    assert quotations(eyes.watch(query=query)) == [LINES[number] for number in found]


def test_what_cannot_be_answered_is_refused_with_the_next_step(eyes, store):
    Talk(store, 9), Talk(store, 9)
    watched, listed = eyes.watch(session=1).look_id, eyes.sessions().look_id
    for arguments, reason in (
        ({"query": "*** ()"}, "symbols are not searched"),
        ({"query": "a", "since": watched}, "one of query, since and at"),
        ({"since": listed}, "look_id of a watch"),
        ({"since": watched, "session": 2}, "Leave session out"),
    ):
        with pytest.raises(OrielError, match=reason):
            eyes.watch(**arguments)
    with pytest.raises(OrielError, match="only sound"):
        eyes.frame()


def test_search_spans_sessions_unless_one_is_named(eyes, store):
    for word in ("first", "second"):
        Talk(store, 9).say({5: f"the {word} deploy"})
    assert eyes.watch(query="deploy").text.splitlines()[1:3] == [
        'session 2 at 5.000 mic said "the second deploy"',
        'session 1 at 5.000 mic said "the first deploy"',
    ]
    assert quotations(eyes.watch(query="deploy", session=1)) == ["the first deploy"]


def test_history_binds_notes_and_search(home, eyes, store):
    Talk(store, 100, ago=7200).say({5: "ancient secret"})
    Talk(store, 3000).say({5: "early secret", 6: "another early secret, which does not fit", 2990: "late secret"})
    before = eyes.watch(at=0, budget=285)
    with Eyes(home, history="10m") as bound:
        for answer in (
            bound.watch(),
            bound.watch(at=0),
            bound.watch(query="secret"),
            bound.watch(since=before.look_id),
        ):
            assert quotations(answer) == ["late secret"]
        with pytest.raises(OrielError, match="as far back"):
            bound.watch(session=1, query="secret")


def test_forgotten_words_leave_no_byte_and_the_rest_outlives_the_index(home, eyes, store):
    with Recorder(home=home) as recorder:
        recorder.push("screen", screen((10, 10, "Passphrase zugzwang")), at=0)
        recorder.push("screen", screen((10, 10, "Passphrase zugzwang")), at=3)
    talk = Talk(store, 60).say({5: "hello there", 20: "my code is xylograph 비밀", 40: "goodbye code"})
    quoting = [eyes.watch(), eyes.watch(session=1), eyes.watch(query="code"), eyes.watch(query="zugzwang")]
    innocent = eyes.watch(query="hello")
    assert traces(home, "xylograph")
    oriel("forget", "--session", 2, "--from", 20.5, "--to", 30, "--yes")
    oriel("forget", "--session", 1, "--from", 0, "--to", 3, "--yes")
    talk.say({25: "heard late: xylograph"})
    assert [word for word in ("ylograph", "ugzwang", "비밀", "밀") if traces(home, word)] == []
    assert all("forgotten" in eyes.audit(answer.look_id).text for answer in quoting)
    assert eyes.audit(innocent.look_id).text == innocent.text
    (home / "index.db").unlink()
    oriel("check")
    assert quotations(eyes.watch(session=2)) == ["hello there", "goodbye code"]
    assert quotations(eyes.watch(query="code")) == ["goodbye code"]
    assert eyes.sessions().meta["sessions"][0]["seconds"] == 60


def test_words_count_toward_the_limit_and_roll_over(home, eyes, store):
    Talk(store, 9000).say({at: f"old {at} " + "word " * 30 for at in range(3000)})
    Talk(store, 9).say({1: "new word"})
    assert usage(store).rolling_bytes > 10**6
    roll_over(store, 10**6)
    assert usage(store).rolling_bytes < 10**4
    assert quotations(eyes.watch(query="word")) == ["new word"]
    assert not store.session_folder(1).exists()
