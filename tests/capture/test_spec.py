import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oriel.base.errors import OrielError
from oriel.capture.spec import SourceSpec, parse_deck, parse_source
from tests.support import rigs


@pytest.mark.parametrize(
    ("text", "name", "kind", "target", "deck"),
    [
        ("screen", None, "screen", "", "screen"),
        ("Screen:2", None, "screen", "2", "screen2"),
        ("game=screen:1", "game", "screen", "1", "screen"),
        ("window:x = 1: notes", None, "window", "x = 1: notes", "window"),
        ("게임=window:a=b", "게임", "window", "a=b", "window"),
        ("camera:Cam Link 4K", None, "camera", "Cam Link 4K", "camera"),
        ("demo", None, "demo", "", "demo"),
        ("HTTP://cam.test/video?size=2", None, "stream", "http://cam.test/video?size=2", "stream"),
        ("door=rtsp://me:a=b@[::1]:8554/x", "door", "stream", "rtsp://me:a=b@[::1]:8554/x", "stream"),
        (r"C:\clips\a=b.mp4", None, "file", r"C:\clips\a=b.mp4", "video"),
        (r"old=C:\clips\a.mp4", "old", "file", r"C:\clips\a.mp4", "video"),
        ("./take=2.mp4", None, "file", "./take=2.mp4", "video"),
        ("/clips/12:30.mp4", None, "file", "/clips/12:30.mp4", "video"),
    ],
)
def test_decks_are_read_as_written(text, name, kind, target, deck):
    assert parse_deck(text) == (name, SourceSpec(kind, target))
    assert SourceSpec(kind, target).default_deck == deck


def test_a_file_with_an_equals_sign_is_not_taken_for_a_named_deck(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "take=2.mp4").touch()
    assert parse_deck("take=2.mp4") == (None, SourceSpec("file", "take=2.mp4"))


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("scren", "'scren' is not a source. Use screen, screen:N"),
        ("game=", "is not a source"),
        ("screen:0", "count from 1"),
        ("window:", "needs a title"),
        ("my game=screen", "cannot name a deck"),
        ("ftp://host/x", "Use one of rtsp"),
        ("rtsp:///x", "no valid host"),
        ("window:a\nb", "control character"),
    ],
)
def test_a_mistake_gets_advice(text, advice):
    with pytest.raises(OrielError, match=advice):
        parse_deck(text)


@pytest.mark.parametrize(
    "text",
    [
        "rtsp://me:hunter2@cam.test/door",
        "rtsp://me:a@hunter2@cam.test/door",
        "rtsp://me:hunter2/x@cam.test/door",
        "rtsp://me:12/hunter2@cam.test/door",
        "rtsp://me:hunter2#x@cam.test/door",
        "rtsp://me:hunter2",
        "http://cam.test/video?user=me&pwd=hunter2",
        "http://cam.test/video?pwd=a@hunter2",
        "rtsp://cam.test/user=me_password=hunter2_channel=1",
        "rtsp://cam.test/user=me_password=a@hunter2_channel=1",
        "rtmp://live.test/app/hunter2",
        "rtmp://live.test/app/a@hunter2",
        "rtsps://cam.test:7441/hunter2?enableSrtp",
        "rtps://me:hunter2@cam.test/door",
        "rtsp:/me:hunter2@cam.test/door",
        "rtsp//me:hunter2@cam.test/door",
        "me:hunter2@cam.test/door",
        "door rtsp://me:hunter2@cam.test/door",
    ],
)
def test_a_password_is_in_no_label_or_message_however_the_url_is_mistyped(text):
    try:
        spec = parse_deck(text)[1]
        shown = f"{spec.label} {spec!r} {spec}"
    except OrielError as error:
        shown = str(error)
    assert "hunter2" not in shown


def test_a_label_keeps_the_scheme_host_and_port():
    assert parse_source("rtsp://me:pw@cam.test:8554/door?token=1").label == "rtsp://cam.test:8554"


@given(st.sampled_from(["", "screen:", "window:", "camera:", "a=", "rtsp://"]), st.text())
def test_any_text_is_a_source_or_a_clear_error(start, rest):
    with suppress(OrielError):
        spec = parse_deck(start + rest)[1]
        assert spec.kind == "stream" or parse_source(spec.label) == spec


def test_parsing_imports_no_heavy_library():
    check = "import sys, oriel.capture.spec; print({'av', 'numpy', 'cv2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True, timeout=rigs.PATIENCE_S) == "set()\n"
