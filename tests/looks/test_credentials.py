"""What is shaped like a credential is neither stored nor quoted, however it comes in."""

import json
import random
import sqlite3
import subprocess
import textwrap
from contextlib import closing

import pytest
from PIL import Image

from oriel import Eyes, OrielError, Recorder, import_video
from oriel.base.credentials import redacted
from oriel.store import events
from oriel.store.store import Store
from oriel.store.transcripts import keep_words
from tests.support.credentials import BASE62, BASE64, HEX, drawn, harmless_lines, leaks, secret_lines
from tests.support.helpers import numbered, oriel
from tests.support.rigs import eventually, need
from tests.support.writing import DARK, quotations, screen, traces

CHANCE = random.Random(12)
TOKEN, HEX_KEY, PASSWORD = drawn(CHANCE, BASE62, 36), drawn(CHANCE, HEX, 48), "walrus" + drawn(CHANCE, HEX, 6)


def terminal(*texts):
    return screen(*texts, size=(480, 220), colours=DARK, face="DejaVuSansMono.ttf")


def stored(home, secret):
    return [name for start in range(len(secret) - 7) for name in traces(home, secret[start : start + 8])]


@pytest.fixture
def eyes(home):
    with Eyes(home, mode="text", read_seconds=600) as opened:
        yield opened


def test_credentials_go_and_hashes_codes_and_code_stay():
    for seed in range(20):
        for line, secret in secret_lines(seed):
            assert not leaks(secret, once := redacted(line)), line
            assert redacted(once) == once
        assert [*map(redacted, harmless_lines(seed))] == harmless_lines(seed)
    assert redacted(f"export GH_TOKEN=ghp_{TOKEN} && make") == "export GH_TOKEN=[redacted] && make"


@pytest.mark.parametrize("misread", ["ghp {}", "ghp{}", "qhp_{}", "{}", "GH TOKEN = ghp. {}"])
def test_a_misread_or_cut_key_goes_too(misread):
    for body in (TOKEN[:-1], TOKEN[12:], f"{TOKEN[:22]} {TOKEN[22:]}"):
        assert not leaks(TOKEN, redacted(misread.format(body)))


@pytest.mark.parametrize("cut", range(10, 26, 3))
def test_a_labelled_hexadecimal_key_goes_though_a_space_is_read_into_it(cut):
    text = redacted(f"Authorization: Bearer {HEX_KEY[:cut]} {HEX_KEY[cut:]} localhost")
    assert text == "Authorization: Bearer [redacted] localhost"


@pytest.mark.parametrize("misread", ["postgres://admint{}@db.example.comt5432", "password {}", "Password; {}"])
def test_a_password_goes_though_its_colon_is_misread(misread):
    assert not leaks(PASSWORD, redacted(misread.format(PASSWORD)))


def test_a_terminal_is_read_without_its_credentials(home, recorder, eyes):
    key = drawn(CHANCE, BASE64, 58)
    wrapped = "\n".join(textwrap.wrap(f"$ export SERVICE_API_KEY={HEX_KEY}", 50))
    heading = "-----{} PRIVATE " + "KEY-----"
    block = "\n".join([heading.format("BEGIN"), key[:48], "tail", key[48:], heading.format("END"), "Done"])
    recorder.push("screen", terminal((8, 4, f"$ export GH_TOKEN=ghp_{TOKEN[:28]}\n{TOKEN[28:]}\n{wrapped}\n{block}")))
    eventually(lambda: quotations(eyes.watch()))  # A line is logged once it has held still.
    answers = [eyes.look(), eyes.replay(), eyes.watch(), eyes.watch(query="export")]
    for answer in answers:
        assert "KEN=[redacted]" in answer.text
    assert "tail" not in answers[0].text
    assert "Done" in answers[0].text
    for secret in (TOKEN, HEX_KEY, key):
        assert not leaks(secret, json.dumps([answer.meta for answer in answers]))
        assert not stored(home, secret)


@pytest.mark.parametrize("label_at", [(8, 100), (200, 76)])
def test_a_crop_of_a_value_alone_is_known_by_its_label(home, recorder, eyes, label_at):
    recorder.push("screen", terminal((*label_at, "Password"), (200, 100, PASSWORD), (200, 170, "4f9a2c71d")))
    assert quotations(eyes.crop(box="native:196,100,400,200")) == ["[redacted]", "4f9a2c71d"]
    assert not stored(home, PASSWORD)


def test_a_crop_of_the_last_line_of_a_wrapped_key_reads_back_to_its_label(home, recorder, eyes):
    recorder.push("screen", terminal((8, 4, "\n".join(textwrap.wrap(f"SERVICE_API_KEY={HEX_KEY * 2}", 24)))))
    assert quotations(eyes.crop(box="native:0,92,480,200")) == ["[redacted]"]
    assert not stored(home, HEX_KEY)


def test_queries_words_and_names_are_not_kept(home, recorder, eyes, tmp_path):
    recorder.push("screen", numbered(1))
    Image.fromarray(numbered(2)).save(path := tmp_path / f"ghp_{TOKEN}.png")
    import_video(path, home)
    assert "[redacted]" in eyes.sessions().text
    assert eyes.play_look(f"my password is {PASSWORD}", mode="picture").meta["words"] == "my password is [redacted]"
    with pytest.raises(OrielError, match="credential") as refusal:
        eyes.watch(query=f"ghp_{TOKEN}")
    assert not leaks(TOKEN, str(refusal.value))
    with Eyes(home, client=f"agent ghp_{TOKEN}", allow=tmp_path) as other:
        assert "[redacted]" in other.audit(other.frame(session=str(path)).look_id).meta["arguments"]["session"]
    assert not stored(home, TOKEN) + stored(home, PASSWORD)


def test_subtitles_and_speech_are_kept_without_them(home, eyes, tmp_path):
    need("ffmpeg")
    (tmp_path / "a.srt").write_text(f"1\n00:00:00,100 --> 00:00:00,900\nPaste ghp_{TOKEN} there\n")
    inputs = ["-f", "lavfi", "-i", "color=s=64x64:d=1", "-i", "a.srt"]
    subprocess.run(["ffmpeg", "-v", "error", *inputs, "a.mkv"], cwd=tmp_path, check=True)
    import_video(tmp_path / "a.mkv", home)
    with Store(home) as store:
        keep_words(store, 1, [events.Event(1, "said", 0, 1000, f"The password is {PASSWORD}.")])
    assert quotations(eyes.watch()) == ["The password is [redacted]", "Paste [redacted] there"]
    assert not stored(home, TOKEN) + stored(home, PASSWORD)


def test_text_that_an_older_store_holds_is_neither_quoted_nor_found(home, eyes):
    with Recorder(home=home) as recorder:
        recorder.push("screen", terminal((8, 8, "export first\nPassword:\nsecond")))
    eyes.watch()
    with closing(sqlite3.connect(home / "index.db")) as index, index:
        rows = index.execute("DELETE FROM events WHERE text != '' RETURNING deck, kind, at_us, end_us, text").fetchall()

        def as_read(text):
            return text.replace("first", f"ghp_{TOKEN}").replace("second", PASSWORD)

        sql = "INSERT INTO events (deck, kind, at_us, end_us, text) VALUES (?, ?, ?, ?, ?)"
        index.executemany(sql, [(*row[:4], as_read(row[4])) for row in rows])
    assert quotations(eyes.watch()) == ["export [redacted]", "Password:", "[redacted]"]
    assert quotations(eyes.watch(query="export")) == ["export [redacted]"]
    search = eyes.watch(query=PASSWORD)
    assert "no line has" in search.text
    oriel("forget", "--look", search.look_id, "--yes")  # Its query has no label to tell it by.
    assert stored(home, TOKEN)
    assert "redacted" in oriel("check").stdout
    assert not stored(home, TOKEN) + stored(home, PASSWORD)
    assert "redacted" not in oriel("check").stdout
    assert quotations(eyes.watch(query="export")) == ["export [redacted]"]
    assert quotations(eyes.watch()) == ["export [redacted]", "Password:", "[redacted]"]
