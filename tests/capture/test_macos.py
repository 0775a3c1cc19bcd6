"""The macOS back end, over a stand-in for PyObjC."""

import math
import os
import sys
from types import SimpleNamespace

import pytest

from oriel import Eyes, Recorder
from oriel.base.geometry import Box
from oriel.capture.backends import survey_desktop
from oriel.capture.lock import MacSession
from oriel.capture.macos import permission
from oriel.capture.source import NO_DAMAGE, SourceDeclined, SourceUnavailable
from oriel.record.privacy import Privacy
from oriel.settings import Exclusions
from tests.support import rigs
from tests.support.capture import BLUE, GREEN, RED, opened, where
from tests.support.helpers import pixels
from tests.support.macos import error, on_a_mac

NOTES, VAULT = Box(10, 10, 110, 90), Box(50, 20, 100, 80)
NO_VAULT = SimpleNamespace(excludes_program=lambda program: program == "1Password")


@pytest.fixture
def mac(monkeypatch):
    with on_a_mac(monkeypatch) as mac:
        monkeypatch.setattr("oriel.capture.macos.stream.ANSWER_SECONDS", 0.01)
        monkeypatch.setattr("oriel.capture.desktop.LINGER_US", 0)
        mac.notes = mac.show("Shopping", "Notes", NOTES, GREEN)
        yield mac
    assert (mac.streams, mac.locks) == ([], 0)


def settled(source):
    """The grab after those in which windows linger."""
    return [source.read() for _ in range(3)][-1]


def test_one_stream_gives_retina_pixels_and_only_its_dirty_rectangles_are_damage(mac):
    with opened("screen", fps=1000) as screen:
        (stream,) = mac.streams
        wanted = {"Width": 320, "Height": 200, "ShowsCursor": False, "ColorSpaceName": "sRGB"}
        assert wanted.items() <= stream.settings.items()
        first = screen.read()
        assert (first.damage, where(first, GREEN).sum()) == (Box(0, 0, 320, 200), 4 * NOTES.area)
        stream.send(status=1)
        assert screen.read().damage == NO_DAMAGE
        mac.notes.colour = BLUE
        stream.send(Box(20, 20, 30, 30))  # A frame that nobody reads.
        stream.send(Box(40, 20, 50, 25), Box(20, 35, 22, 40))
        grab = screen.read()
        assert (grab.damage, where(grab, BLUE).sum()) == (Box(20, 20, 50, 40), 600)
        corners = (Box(0, 0, 4, 4), Box(310, 190, 320, 200))
        stream.send(*corners)
        assert screen.read().parts == corners
    assert mac.old_grabs == 0


def test_dirty_rectangles_that_miss_a_change_are_no_longer_trusted(mac, monkeypatch):
    monkeypatch.setattr("oriel.capture.streamed.AUDIT_EVERY_US", 0)
    with opened("screen", fps=1000) as screen:
        screen.read()
        mac.streams[0].send(Box(0, 0, 2, 2))
        assert screen.read().damage == Box(0, 0, 2, 2)
        for colour in (BLUE, RED):
            mac.notes.colour = colour
            mac.streams[0].send(Box(0, 0, 2, 2))
            grab = screen.read()
            assert (grab.damage, where(grab, colour).sum()) == (Box(0, 0, 320, 200), 4 * NOTES.area)
            monkeypatch.setattr("oriel.capture.streamed.AUDIT_EVERY_US", 10**9)


@pytest.mark.parametrize("confirmed", [True, False])
def test_an_excluded_program_is_listed_for_blacking_out_until_a_frame_comes_without_it(mac, confirmed):
    mac.answers_updates, mac.pointer = confirmed, (60, 30)
    with opened("screen", fps=1000, exclusion=NO_VAULT) as screen:
        mac.show("Vault", "1Password", VAULT, RED)
        mac.streams[0].send()
        assert where(settled(screen), RED).any()
        assert "Vault" in {window.title for window in screen.windows()}
        mac.streams[0].send()
        grab = settled(screen)
        assert where(grab, RED).any() == ("Vault" in {window.title for window in screen.windows()}) == (not confirmed)
        assert grab.desktop.covers == ([VAULT] if confirmed else [])


def test_a_model_sees_what_lies_behind_an_excluded_program_and_nothing_of_it(mac, home):
    mac.show("Vault", "1Password", VAULT, RED)
    mac.pointer = (60, 30)

    def uncovered():
        mac.streams[0].send()
        look = eyes.look()
        assert not (pixels(look)[..., 0] > 150).any()
        return look if pixels(look)[100, 150, 1] > 150 else None

    with Recorder("screen", home=home, fps=60), Eyes(home) as eyes:
        look = rigs.eventually(uncovered)
        assert (look.meta["window"]["title"], look.meta["pointer"]) == ("Shopping", None)
    assert not any(b"Vault" in path.read_bytes() for path in home.rglob("*") if path.is_file())


def test_a_frame_that_is_older_than_the_listing_is_covered_along_a_windows_way(mac):
    with opened("screen", fps=1000) as screen:
        screen.read()
        mac.notes.box = NOTES.moved(40, 0)
        grab = screen.read()
        assert Box(20, 20, 300, 180) in [window.box for window in screen.windows()]
        assert grab.damage == Box(20, 20, 300, 180)


def test_a_closed_window_is_listed_for_as_long_as_a_stalled_stream_shows_it(mac):
    vault = mac.show("Vault", "1Password", VAULT, RED)
    with opened("screen", fps=1000) as screen:
        screen.read()
        vault.shown = False
        for mac.notes.title in "abcde":  # What was never drawn does not pile up.
            assert where(settled(screen), RED).any()
        assert {window.title for window in screen.windows()} == {"Vault", "Shopping", "e"}
        mac.streams[0].send(Box(0, 0, 2, 2))  # And its rectangle misses the window.
        assert not where(settled(screen), RED).any()
        assert "Vault" not in {window.title for window in screen.windows()}


def test_apples_password_programs_are_excluded_in_any_language(mac, monkeypatch):
    names = {201: "Passwords", 202: "Keychain Access", 203: "Passwords"}
    monkeypatch.setattr("oriel.capture.macos.desktop.executable_name", lambda _, process: names.get(process, "Notes"))
    for process, program in zip(names, ("Passwörter", "Trousseaux d'accès", "Passwords"), strict=True):
        mac.show("All", program, VAULT, RED, process=process)
    excluded = [window.program for window in survey_desktop()[1] if Privacy([], Exclusions()).excludes(window)]
    assert excluded == ["Passwörter (Passwords)", "Trousseaux d'accès (Keychain Access)", "Passwords"]


@pytest.mark.parametrize("rectangle", [object(), {"X": math.inf, "Y": math.inf, "Width": 0, "Height": 0}])
def test_rectangles_that_cannot_be_read_make_the_whole_frame_dirty(mac, monkeypatch, rectangle):
    monkeypatch.setattr("tests.support.macos._rectangle", lambda box: rectangle)
    mac.windows.clear()
    with opened("screen", fps=1000) as screen:
        screen.read()
        mac.streams[0].send(VAULT)
        assert screen.read().damage == Box(0, 0, 320, 200)


@pytest.mark.parametrize("source", ["screen", "window:shop"])
@pytest.mark.parametrize(
    "missing", [("ScreenCaptureKit", "SCContentFilter"), ("Quartz", "CVPixelBufferGetBaseAddress")]
)
def test_the_old_call_stands_in_for_any_fault_in_the_bindings(mac, monkeypatch, caplog, source, missing):
    monkeypatch.delattr(sys.modules[missing[0]], missing[1])
    mac.show("News", "Google Chrome", Box(120, 0, 160, 50), BLUE)
    with opened(source, fps=1000) as opened_source:
        assert where(settled(opened_source), GREEN).sum() == 4 * NOTES.area
        assert not mac.streams
    assert "(AttributeError), so the older" in caplog.text


def test_a_window_has_a_stream_of_its_own_until_it_changes_size(mac):
    mac.show("Over it", "Mail", VAULT, RED)
    with opened("window:shop", fps=1000) as window:
        assert where(grab := window.read(), GREEN).all()
        assert (grab.pixels.shape, mac.old_grabs) == ((160, 200, 4), 0)
        mac.notes.box = NOTES._replace(x1=120)
        with pytest.raises(SourceUnavailable, match="changed size"):
            window.read()


def test_a_new_browser_window_is_examined_without_the_old_call(mac):
    mac.show("News", "Google Chrome", VAULT, BLUE)
    with opened("screen", fps=1000) as screen:
        assert screen.read().desktop.unexamined == {2}
    assert mac.old_grabs == 0


@pytest.mark.parametrize("source", ["screen", "window:shop"])
@pytest.mark.parametrize(("fault", "reason"), [({"answers": False}, "not answer"), ({"start_error": -3802}, "-3802")])
def test_the_old_call_stands_in_when_the_stream_fails(mac, caplog, source, fault, reason):
    vars(mac).update(fault)
    with opened(source, fps=1000) as opened_source:
        grab = opened_source.read()
    assert (grab.damage, where(grab, GREEN).sum(), mac.old_grabs) == (None, 4 * NOTES.area, 2)
    assert reason in caplog.text


def test_before_macos_14_the_kit_is_not_loaded(monkeypatch):
    with on_a_mac(monkeypatch, darwin="22.6.0") as mac, opened("screen") as screen:
        assert (screen.read().pixels.shape, mac.old_grabs) == ((200, 320, 4), 2)
        assert "oriel.capture.macos.stream" not in sys.modules


@pytest.mark.parametrize(
    ("ending", "kind", "words"),
    [
        (lambda stream: stream.delegate.stream_didStopWithError_(stream, error(-3817)), SourceDeclined, "menu bar"),
        (lambda stream: stream.delegate.stream_didStopWithError_(stream, error(-3821)), SourceUnavailable, "ended"),
        (lambda stream: stream.delegate.stream_didStopWithError_(stream, error(-3811)), SourceUnavailable, "-3811"),
        (lambda stream: stream.send(status=3), SourceUnavailable, "Wake"),
        (lambda stream: stream.output.stream_didOutputSampleBuffer_ofType_(stream, 0, 0), SourceUnavailable, "read"),
    ],
)
def test_the_end_of_a_stream_is_named_and_only_the_users_is_final(mac, ending, kind, words):
    with opened("screen", fps=1000) as screen:
        screen.read()
        ending(mac.streams[0])
        with pytest.raises(SourceUnavailable, match=words) as raised:
            screen.read()
    assert raised.type is kind


def test_a_missing_permission_is_named_unless_titles_prove_that_it_is_there(mac):
    mac.allowed, mac.notes.title = False, ""
    mac.show("Menubar", "Window Server", VAULT, RED, layer=24)
    for _ in range(2):
        with pytest.raises(SourceUnavailable, match=r"Allow python.*Privacy & Security > Screen Recording"):
            opened("screen")
    assert mac.requests == 1
    mac.notes.title = "Shopping"
    assert [window.title for window in survey_desktop()[1]] == ["Shopping"]


@pytest.mark.parametrize(
    ("executable", "named"),
    [
        ("/System/Applications/Utilities/Terminal.app/Contents/MacOS/Terminal", "Terminal"),
        ("/Applications/Cursor.app/Contents/Frameworks/Cursor Helper.app/Contents/MacOS/Cursor Helper", "Cursor"),
        ("/Users/ada/.local/python/bin/python3.13", "python3.13 (~/.local/python/bin/python3.13)"),
        ("/opt/Python.framework/Python.app/Contents/MacOS/Python", "Python (/opt/Python.framework/Python.app)"),
    ],
)
def test_the_program_that_macos_holds_responsible_is_the_one_named(monkeypatch, executable, named):
    library = SimpleNamespace(responsibility_get_pid_responsible_for_pid={os.getpid(): 42}.get)
    monkeypatch.setattr(permission, "ctypes", SimpleNamespace(CDLL=lambda _: library))
    monkeypatch.setattr("psutil.Process", {42: SimpleNamespace(exe=lambda: executable)}.get)
    monkeypatch.setenv("HOME", "/Users/ada")
    assert f"Allow {named} in System Settings" in permission.screen_refusal()


def test_the_front_window_is_the_top_one_that_can_be_seen_and_clicks_are_counted(mac):
    mac.show("Overlay", "Tool", NOTES, RED, alpha=0.0)
    mac.show("Menu", "Notes", VAULT, RED, layer=101)
    mac.show("Minimised", "Mail", VAULT, RED, shown=False)
    with opened("screen", fps=1000) as screen:
        mac.presses[3] += 1
        desktop = screen.read().desktop
        assert (desktop.active, desktop.pointer, [click.button for click in desktop.clicks]) == (1, (-1, 20), ["right"])
        assert screen.read().desktop.clicks == []
    with pytest.raises(SourceUnavailable, match="closed or hidden"):
        opened("window:minimised")


def test_another_users_turn_at_the_mac_counts_as_a_lock(mac):
    for on_console in (True, False):
        mac.session = {"kCGSSessionOnConsoleKey": on_console}
        assert MacSession().is_locked(exact=True) != on_console
