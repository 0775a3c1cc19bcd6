"""What a query finds: parts of names, any case and accents, and sentences that wrap."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest

from oriel import Eyes, Recorder
from oriel.base.clock import to_us
from oriel.base.geometry import Box
from oriel.base.text import UNREAD_WRITING
from oriel.cli import main
from oriel.store import schema
from oriel.store.database import Database
from oriel.store.events import Event, find_events, log_events
from oriel.store.store import Store

NAMES = {
    "java.lang.NullPointerException at getUserById": "NullPointer|pointer|nullpointerexception|user_by_id|lang.Null",
    "max_retry_count is 3 in HTTPServer": "maxRetryCount|retry-count|MAX_RETRY|retries|http server|maxretry",
    "connect ECONNREFUSED 127.0.0.1:8080": "refused|8080|127.0.0.1|0.0.1:8080|connrefused",
    "/usr/lib/x86_64/libssl.so.3": "ssl|libssl.so|usr/lib|x86|x86_64/libssl",
    "HRESULT 0x80070005 at 0xdeadbeef": "80070005|0x8007|DEADBEEF|0xDeadBeef|70005",
    "commit 9fceb02d0ae598e95dc970b74767f19372d61af8": "9fceb02|9FCEB02D0AE598E9|72d61af8",
    "error TS2345 in v2.14.1-rc3": "2345|ts2345|2.14|2.14.1|v2.14.1|rc3",
    "paid 1,234,567.89 or 7.654.321": "1234567|1,234,567|1234567.89|7654321|567",
    "the copyfile() keyValue wasn't": "copy|keyval|wasnt|wasn\u2019t",
}
ACCENTS = {
    "καλημέρα κόσμος": "καλημερα|ΚΑΛΗΜΕΡΑ|ΚΟΣΜΟΣ",
    "Łódź Tromsø Hauptstraße Œuvre Ærø Þór": "lodz|tromso|HAUPTSTRASSE|strasse|oeuvre|aero|thor",
    "Ёлка Їжак": "елка|ЕЛКА|їжак",
    "Đà Nẵng İstanbul \u0131rmak": "da nang|istanbul|IRMAK|Na\u0306\u0303ng",
    "שָׁלוֹם مُحَمَّد أحمد ١٢٣٤": "שלום|محمد|احمد|1234",
    "किताब पढ़ना": "किताब|पढना",
    "ｻｰﾊﾞｰのＦＩＬＥを保存": "サーバー|さーばー|file|保存|FILEを",
    "파일을 저장할 수": "저장|파일",
    "สวัสดีครับ": "ครับ",
    "Sil\u00adben ﬁnden": "silben|finden",
}
WRAPS = {
    "The upload failed because the disk|is full. Free some space and|try again.": {
        "disk full": "The upload failed because the disk is full. Free some space and",
        "space and try": "is full. Free some space and try again.",
    },
    "cannot open /var/spool/frobni|cator.lock": {"frobnicator": "cannot open /var/spool/frobnicator.lock"},
    "a most extra-|ordinary day": {"extraordinary": "a most extra-ordinary day"},
    "我们明天在北|京开会": {"北京": "我们明天在北京开会"},
    "The oven is hot.|Bread needs salt.": {"hot bread": None, "hot. Bread": "The oven is hot. Bread needs salt."},
}


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    home = tmp_path_factory.mktemp("search")
    with Recorder(home=home) as recorder:
        for at in (0, 3000):
            recorder.push("screen", np.zeros((32, 32), np.uint8), at=at)
    with Store(home) as store:
        log_events(store, [shown(text, 20 * at) for at, text in enumerate([*NAMES, *ACCENTS, "a category of reports"])])
        for at, lines in enumerate(WRAPS, 30):
            log_events(store, [shown(text, 20 * at, row) for row, text in enumerate(lines.split("|"))][::-1])
        log_events(store, [shown("left column walrus", 900), shown("right column narwhal", 900, 1, 500)])
        log_events(store, [shown("compiling the first heron", 950, 9), shown("and the second egret", 951, 9)])
        cues = [(1000, "we meet at the old"), (1002, "lighthouse after"), (1004, "dark"), (1020, "bring a lantern")]
        log_events(store, [Event(1, "subtitle", to_us(at), to_us(at + 2), text) for at, text in cues])
        yield lambda query: [event.text for _, event in find_events(store, query, None, 0, 300)]


def shown(text, at, row=0, x=0):
    return Event(1, "shown", to_us(at), to_us(at), text, box=Box(x, 20 * row, x + 8 * len(text), 20 * row + 16))


@pytest.mark.parametrize(("line", "queries"), [*NAMES.items(), *ACCENTS.items()])
def test_a_line_is_found_however_its_words_are_written(found, line, queries):
    assert {query: found(query)[:1] for query in queries.split("|")} == {query: [line] for query in queries.split("|")}


@pytest.mark.parametrize(
    "query", ["cate", "port", "808", "2.1", "14.2", "कातिब", "はーばー", "walrus narwhal", "dark lantern"]
)
def test_a_query_does_not_find_what_only_resembles_it(found, query):
    assert found(query) == []


def test_a_sentence_is_found_over_the_lines_that_it_wraps_to(found):
    for queries in WRAPS.values():
        assert {query: next(iter(found(query)), None) for query in queries} == queries
    assert found("heron egret") == ["compiling the first heron and the second egret"]
    assert found("old lighthouse after dark") == ["we meet at the old lighthouse after dark"]
    assert found("upload disk") == ["The upload failed because the disk"]


def test_forgetting_the_end_of_a_sentence_takes_the_search_that_quoted_it(home, capsys):
    with Recorder(home=home) as recorder:
        for at in range(9):
            recorder.push("screen", np.full((32, 32), 20 * at, np.uint8), at=at)
    with Store(home) as store, Eyes(home=home) as eyes:
        log_events(store, [shown("we meet at the old", 1), shown("lighthouse after dark", 5)])
        assert "we meet at the old lighthouse after dark" in eyes.watch(query="old lighthouse").text
        assert main(["forget", "--session", "1", "--from", "4", "--to", "7", "--yes", "--home", str(home)]) == 0
        main(["audit", "1", "--home", str(home)])
        assert "lighthouse" not in "".join(capsys.readouterr())
        assert "no line" in eyes.watch(query="old lighthouse").text


def test_a_search_in_a_script_that_was_left_unread_says_what_to_set(home):
    with Recorder(home=home) as recorder:
        recorder.push("screen", np.zeros((32, 32), np.uint8), at=0)
    with Store(home) as store, Eyes(home=home) as eyes:
        assert "text_model" not in eyes.watch(query="파일").text
        log_events(store, [shown(f"Error 7: {UNREAD_WRITING}", 0)])
        assert ["text_model" in eyes.watch(query=query).text for query in ("파일", "file")] == [True, False]


def test_text_of_format_1_is_indexed_anew(tmp_path):
    Database(tmp_path / "index.db", schema.INDEX[:1]).close()
    with closing(sqlite3.connect(tmp_path / "index.db")) as old, old:
        old.execute("INSERT INTO sessions (id, name, kind, started_us, ready) VALUES (1, 'old', 'imported', 0, 1)")
        old.execute("INSERT INTO decks (id, session, name, position) VALUES (1, 1, 'video', 0)")
        for text in ("a TypeError in", "Łódź"):
            old.execute("INSERT INTO events (deck, kind, at_us, end_us, text) VALUES (1, 'shown', 0, 0, ?)", [text])
    with closing(Database(tmp_path / "index.db", schema.INDEX)) as index:
        store = type("Old", (), {"_index": index})
        assert [event.text for _, event in find_events(store, "error lodz", None, 0, 9)] == ["a TypeError in Łódź"]
        index.run("DELETE FROM events")
        assert (index.value("SELECT text_bytes FROM decks"), index.rows("SELECT rowid FROM search('lodz')")) == (0, [])
