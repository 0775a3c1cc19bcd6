import time
from collections.abc import Iterator
from contextlib import suppress

import pytest

from tests.support import rigs

pytest.importorskip("jeepney", reason="Wayland exists only on Linux")

from oriel.base.geometry import Box
from oriel.capture.backends import desktop_kind, survey_desktop
from oriel.capture.source import SourceDeclined, SourceUnavailable
from oriel.record.recorder import Recorder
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
    with Recorder(["desk=screen", "desk=demo"], home=tmp_path) as recorder:
        rigs.eventually(lambda: any(deck.frames > 2 for deck in recorder.status()))
        assert "declined" in recorder.status()[0].trouble
    assert desktop.dialog.times_shown == 1
