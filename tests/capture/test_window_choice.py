"""A window source keeps to its window, on X11 and on the desktops that are polled."""

import os
import subprocess
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from oriel.base.geometry import Box
from oriel.capture.desktop import WindowChoice
from oriel.capture.polled import PolledWindow
from oriel.capture.source import Listed, SourceUnavailable, Window
from tests.support import rigs
from tests.support.capture import BLUE, GREEN, RED, Unattended, opened, painting, where

PLACE = Box(40, 60, 240, 200)
MAIL = "Inbox: your Quarry account"


class Polled(Unattended):
    """A `Desktop` of plain windows. A window's id is the lowest that is free, and each has its own process."""

    def __init__(self) -> None:
        self._listed, self._colours, self._process = {}, {}, 0

    def open(self, colour, title, program):
        handle, self._process = min(set(range(1, 9)) - set(self._listed)), self._process + 1
        self._listed[handle] = Listed(Window(title, program, PLACE, handle, self._process), True)
        self._colours[handle] = colour
        return handle

    def minimise(self, handle):
        self._listed[handle] = self._listed[handle]._replace(shown=False)

    send_away = minimise

    def restore(self, handle):
        self._listed[handle] = self._listed[handle]._replace(shown=True)

    def rename(self, handle, title):
        self._listed[handle] = Listed(replace(self._listed[handle].window, title=title), True)

    def destroy(self, handle):
        del self._listed[handle]

    def source(self, wanted, choice):
        return closing(PolledWindow(self, wanted, 60, choice))

    def windows(self):
        return {handle: each for handle, each in self._listed.items() if each.shown}

    def all_windows(self):
        return list(self._listed.values())

    def grab_window(self, handle):
        return np.full((4, 4, 4), list(self._colours[handle].to_bytes(4, "little")), np.uint8)

    def close(self):
        pass


class Openbox:
    """The same actions on a real window manager."""

    def __init__(self, painter) -> None:
        self._painter, self.rename, self.destroy = painter, painter.rename, painter.destroy

    def open(self, colour, title, program):
        return self._painter.window(PLACE, colour, title, program)

    def minimise(self, window):
        self._do("windowminimize", window, shown=False)

    def send_away(self, window):
        self._do("set_desktop_for_window", window, 1, shown=False)

    def restore(self, window):
        self._do("windowactivate", window, shown=True)

    def source(self, wanted, choice):
        return opened(f"window:{wanted}", choice=choice)

    def _do(self, action, window, *more, shown):
        subprocess.run([rigs.need("xdotool"), action, *map(str, (window, *more))], check=True, timeout=rigs.PATIENCE_S)
        rigs.eventually(lambda: self._painter.is_shown(window) == shown)


@pytest.fixture
def painter(monkeypatch):
    with rigs.xvfb((640, 480)) as display, painting(display) as painter:
        monkeypatch.setenv("DISPLAY", display)
        yield painter


@pytest.fixture(params=["polled", "openbox"])
def desktop(request):
    if request.param == "polled":
        yield Polled()
    else:
        painter = request.getfixturevalue("painter")
        with rigs.window_manager(os.environ["DISPLAY"]):
            yield Openbox(painter)


def shows(desktop, choice, colour):
    with desktop.source("Quarry", choice) as source:
        return where(source.read(), colour).all()


def test_a_window_that_is_hidden_or_retitled_is_a_gap_and_then_the_same_window(desktop):
    game, choice = desktop.open(GREEN, "Quarry", "Game"), WindowChoice()
    desktop.open(RED, MAIL, "Mail")
    for hide, title in ((desktop.minimise, "Level 2"), (desktop.send_away, "")):
        with desktop.source("Quarry", choice) as source:
            hide(game)
            with pytest.raises(SourceUnavailable, match="hidden"):
                rigs.eventually(lambda: not source.read())
        with pytest.raises(SourceUnavailable, match="hidden"):
            shows(desktop, choice, RED)
        desktop.restore(game)
        desktop.rename(game, title)
        desktop.open(BLUE, "Quarry", "Game")
        assert shows(desktop, choice, GREEN)


@pytest.mark.parametrize("title", ["Quarry", "Quarry 1.2"])
def test_the_first_choice_waits_for_a_minimised_window_that_matches_better(desktop, title):
    game, choice = desktop.open(GREEN, title, "Game"), WindowChoice()
    desktop.open(RED, MAIL, "Mail")
    desktop.minimise(game)
    with pytest.raises(SourceUnavailable, match="restore it"):
        shows(desktop, choice, RED)
    desktop.restore(game)
    assert shows(desktop, choice, GREEN)


def test_a_closed_window_is_followed_only_by_a_new_one_of_its_program(desktop):
    game, choice = desktop.open(GREEN, "Quarry - Browser", "Browser"), WindowChoice()
    desktop.open(RED, MAIL, "Browser")
    assert shows(desktop, choice, GREEN)
    desktop.destroy(game)
    desktop.open(RED, "Bank", "Browser")
    desktop.open(RED, "Quarry", "Files")
    with pytest.raises(SourceUnavailable, match="was closed"):
        shows(desktop, choice, RED)
    desktop.open(BLUE, "Quarry - Browser", "Browser")
    assert shows(desktop, choice, BLUE)


def test_a_whole_title_beats_a_program_which_beats_part_of_a_title():
    names = [("Steam", "helper"), ("Library", "Steam"), ("Steam sale - Firefox", "fox"), ("News - Firefox", "fox")]
    windows = [Listed(Window(*name, PLACE, handle), True) for handle, name in enumerate(names)]
    assert WindowChoice().find("steam", windows) == 0
    assert WindowChoice().find("steam", windows[1:]) == 1
    assert WindowChoice().find("- firefox", windows) == 3
    assert WindowChoice().find("- firefox", [*windows[:3], windows[3]._replace(shown=False)]) == 2


def test_a_covered_window_that_does_not_draw_is_a_gap_and_not_what_covers_it(painter, monkeypatch):
    monkeypatch.setattr("oriel.capture.x11.backing.REDRAW_US", 0)
    painter.window(PLACE, None, "Quarry", "Game")
    painter.fill(painter.window(PLACE.moved(50, 50), BLUE, "Inbox", "Mail"), Box(5, 5, 20, 20), RED)
    with pytest.raises(SourceUnavailable, match="Bring it to the front"):
        opened("window:Quarry")
