import io
import time
from collections.abc import Iterator
from contextlib import suppress

import pytest

from tests.support import rigs

pytest.importorskip("jeepney", reason="Wayland exists only on Linux")

from oriel.base.geometry import Box
from oriel.capture.backends import desktop_kind, survey_desktop
from oriel.capture.source import SourceDeclined, SourceUnavailable
from oriel.cli import main
from oriel.record.recorder import Recorder
from oriel.record.unlisted import ask_about_unlisted
from oriel.settings import load_settings
from tests.support.capture import GREEN, RED, opened, painting, read_until, where
from tests.support.wayland import WaylandDesktop, wayland


@pytest.fixture
def desktop(monkeypatch) -> Iterator[WaylandDesktop]:
    with wayland((641, 480)) as desktop:
        for key, value in desktop.env.items():
            monkeypatch.setenv(key, value)
        yield desktop


def test_consent_is_asked_once_and_a_refusal_is_named(desktop, tmp_path):
    desktop.dialog.agrees = False
    with pytest.raises(SourceDeclined, match="declined"):
        opened("screen", state_dir=tmp_path)
    desktop.dialog.agrees = True
    for _ in range(3):
        with opened("screen", state_dir=tmp_path) as screen:
            assert screen.read().pixels.shape == (480, 641, 4)
    assert desktop.dialog.times_shown == 2
    assert [token.stat().st_mode & 0o777 for token in tmp_path.iterdir()] == [0o600]


def test_a_still_screen_stays_alive_with_its_last_change_until_the_desktop_ends_the_cast(desktop):
    with painting(desktop.env["DISPLAY"]) as painter, opened("screen", fps=10) as screen:
        window = painter.window(Box(100, 100, 300, 200), RED, "Game", "Game")
        read_until(screen, RED)
        for colour in (*range(30), GREEN):
            painter.fill(window, Box(0, 0, 200, 100), colour)
        read_until(screen, GREEN)
        still = rigs.eventually(lambda: grab if (grab := screen.read()).damage else None)
        assert still.damage.area == 0
        assert where(still, GREEN).any()
        desktop.dialog.end_casts()
        with pytest.raises(SourceUnavailable, match="ended the screen cast"):
            rigs.eventually(lambda: not screen.read())


def test_a_reader_that_hangs_or_is_slow_before_its_first_frame_is_given_longer(desktop, tmp_path, monkeypatch):
    (launcher := tmp_path / "gst-launch-1.0").write_text(
        '#!/bin/sh\necho Setting pipeline to PAUSED\nmkdir "$0.hung" && exec sleep 60\n'
        f'sleep 0.25\nexec {rigs.need("gst-launch-1.0")} "$@"\n'
    )
    launcher.chmod(0o700)
    monkeypatch.setattr("oriel.capture.wayland.cast._LAUNCHER", str(launcher))
    monkeypatch.setattr("oriel.capture.wayland.cast._FIRST_FRAME_US", 100_000)
    with opened("screen") as screen:
        assert screen.read().pixels.shape == (480, 641, 4)


def test_a_window_is_cast_without_what_is_around_it(desktop):
    with painting(desktop.env["DISPLAY"]) as painter:
        painter.window(Box(400, 300, 600, 400), RED, popup=True)
        game = painter.window(Box(100, 100, 300, 200), GREEN, "Game", "Game")

        def once_it_has_the_focus():
            with suppress(SourceUnavailable):
                return opened("window:game")
            painter.hide(game)  # One that is shown while Mutter is still starting never gets the focus.
            painter.show(game)
            time.sleep(0.5)
            return None

        with rigs.eventually(once_it_has_the_focus) as source:

            def next_picture():
                painter.fill(game, Box(0, 0, 200, 100), GREEN)
                return grab if where(grab := source.read(), GREEN).any() else None

            assert not where(rigs.eventually(next_picture), RED).any()


def test_xwayland_is_never_recorded_as_if_it_were_the_screen(desktop, monkeypatch):
    monkeypatch.delenv("WAYLAND_DISPLAY")
    monkeypatch.delenv("XDG_SESSION_TYPE", raising=False)
    assert desktop_kind() == "Wayland"
    assert survey_desktop() is None


def test_a_missing_portal_or_gstreamer_is_named_with_the_remedy(monkeypatch, tmp_path):
    rigs.need("gst-launch-1.0")
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.setenv("XDG_SESSION_TYPE", "wayland")
    with rigs.session_bus(tmp_path) as address:
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", address)
        with pytest.raises(SourceUnavailable, match=r"Wayland.*Install xdg-desktop-portal"):
            opened("screen")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SourceUnavailable, match=r"Wayland needs gst-launch-1\.0\. Install"):
        opened("screen")


def test_a_recorder_does_not_ask_again_once_sharing_is_declined(desktop, tmp_path, monkeypatch):
    monkeypatch.setattr("oriel.record.source.FIRST_RETRY_SECONDS", 0)
    desktop.dialog.agrees = False
    (tmp_path / "oriel.toml").write_text("exclude.accept_unlisted = true")
    with Recorder(["desk=screen", "desk=demo"], home=tmp_path) as recorder:
        rigs.eventually(lambda: any(deck.frames > 2 for deck in recorder.status()))
        assert "declined" in recorder.status()[0].trouble
    assert desktop.dialog.times_shown == 1


def test_the_user_is_asked_about_exclusions_once_and_before_the_desktop_asks(desktop, home, monkeypatch, capsys):
    def run(*words, answer=""):
        monkeypatch.setattr("sys.stdin", io.StringIO(answer))
        return main([*words, "--home", str(home)]), "".join(capsys.readouterr())

    monkeypatch.setattr("signal.signal", lambda *_: None)
    for command in ("record", "doctor"):
        code, output = run(command)
        assert (code, "answer yes to `oriel record`" in output, desktop.dialog.times_shown) == (1, True, 0)
    for answer, is_asked in (("y\n", True), ("", False)):
        code, output = run("record", "--seconds", "0.01", answer=answer)
        assert (code, "[y/N]" in output) == (0, is_asked)
    code, output = run("doctor")
    assert (code, "641x480" in output, desktop.dialog.times_shown) == (0, True, 1)


@pytest.mark.parametrize(
    "before",
    [
        "",
        "\ufefffps = 5 # mine\r\n[masks]\r\nscreen = []",
        "[exclude] # mine\ntitles = ['Bank']\n\n[masks]\n",
        "exclude.titles = ['Bank'] # mine\nfps = 5\n",
        "exclude = {titles = ['Bank']} # mine\n",
    ],
)
@pytest.mark.parametrize("answer", ["Yes", "n"])
def test_either_answer_is_kept_and_the_rest_of_the_file_stays(tmp_path, monkeypatch, capsys, before, answer):
    monkeypatch.setenv("XDG_SESSION_TYPE", "wayland")
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{answer}\n"))
    (file := tmp_path / "oriel.toml").write_bytes(before.encode())
    expected = load_settings(tmp_path).model_dump()
    expected["exclude"]["accept_unlisted"] = answer == "Yes"
    assert ask_about_unlisted(tmp_path, ["window:game", "demo"]) is None
    for _ in range(2):
        assert bool(ask_about_unlisted(tmp_path, ["desk=screen:2"])) == (answer == "n")
    assert capsys.readouterr().err.count("[y/N]") == 1
    assert load_settings(tmp_path).model_dump() == expected
    assert file.read_text().count("# mine") == before.count("# mine")
