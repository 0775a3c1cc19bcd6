"""Private windows and password pages are black however they came to be on the screen, and ordinary ones are not."""

import os
import subprocess
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial

import mss
import numpy as np
import pytest

from oriel import Eyes, Recorder
from oriel.base.geometry import Box, Size
from oriel.capture.desktop import Monitor
from oriel.capture.incognito import Toolbars
from oriel.capture.polled import PolledScreen
from oriel.capture.source import Grab, Listed, Window
from oriel.record.privacy import Privacy
from oriel.settings import Exclusions
from tests.support.capture import BLUE, GREEN, RED, FakeDesktop, opened, painting
from tests.support.helpers import oriel, pixels
from tests.support.rigs import PATIENCE_S, eventually, need, running, window_manager, xvfb

SIZE = Size(1200, 700)
LEFT, RIGHT = Box(0, 0, 580, 300), Box(600, 0, 1180, 300)
PRIVACY = Privacy([], Exclusions())
SECRET = 0xFF00FF


def xdotool(*words):
    return subprocess.run([need("xdotool"), *map(str, words)], capture_output=True, timeout=PATIENCE_S).stdout


def where(grab, colour):
    return grab.pixels.view(np.uint32)[..., 0] & 0xFFFFFF == colour


def is_hidden(title, program):
    return bool(PRIVACY.hidden(SIZE, [Window(title, program, LEFT)]))


def hidden_when_polled(state_dir, *listed):
    """What is black on macOS or Windows, where each window's own pixels are those at its place on the X screen."""
    listing = {each.window.id: each for each in listed if each.shown}
    desktop = FakeDesktop(
        monitors=lambda: [Monitor(SIZE.box, True)],
        windows=lambda: listing,
        all_windows=lambda: list(listed),
        grab_screen=lambda _: np.zeros((SIZE.height, SIZE.width, 4), np.uint8),
        grab_window=lambda handle: on_screen(listing[handle].window.box).pixels,
        close=lambda: None,
    )
    with closing(PolledScreen(desktop, 1, 60, state_dir)) as screen:
        screen.read()
        return PRIVACY.hidden(SIZE, screen.windows())


def watch(screen, until):
    """Read until the screen itself shows `until`, with no secret in any frame. The colours left by the last one."""

    def attempt():
        grab = screen.read()
        bare = np.ones((SIZE.height, SIZE.width), bool)
        for box in PRIVACY.hidden(SIZE, screen.windows()):
            bare[box.slices] = False
        assert not (where(grab, SECRET) & bare).any()
        return until(grab) and [{colour for colour in (GREEN, BLUE) if (where(grab, colour) & bare).any()}]

    return eventually(attempt)[0]


def on_screen(box):
    """Without Oriel, which would learn from the window."""
    with mss.MSS() as grabber:
        return Grab(np.asarray(grabber.grab(box)))


def await_drawn(colour, box):
    eventually(lambda: where(on_screen(box), colour).any())


def showing(colour, box=SIZE.box):
    return lambda grab: where(grab, colour)[box.slices].any()


@pytest.fixture
def painter(monkeypatch):
    with xvfb(SIZE) as display, window_manager(display), painting(display) as painter:
        monkeypatch.setenv("DISPLAY", display)
        yield painter


@pytest.fixture
def browse(painter, tmp_path):
    """Opens a plain page in a window of one Chromium, whose dark theme makes ordinary windows look like incognito."""
    flags = ["--disable-gpu", "--no-first-run", "--disable-background-networking", "--disable-component-update"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND", "--test-type", "--disable-popup-blocking", "--force-dark-mode"]
    flags += [f"--user-data-dir={tmp_path}/profile", "--lang=en-US", "--new-window"]
    if os.geteuid() == 0:
        flags.append("--no-sandbox")

    def page(title, colour, script=""):
        path = tmp_path / f"{title}.html"
        path.write_text(f"<title>{title}</title><body bgcolor=#{colour:06x}><script>{script}</script>")
        return path.as_uri()

    def browse(title, colour, *options, pop_up_at=None):
        shape = f"left={pop_up_at},top=450,width=200,height=150"
        script = f"open('{page(f'Pop{title}', BLUE if colour == GREEN else colour)}', '', '{shape}')"
        url = page(title, colour, script if pop_up_at else "")
        stack.enter_context(running("chromium", *flags, *options, url, env={"LANGUAGE": "en_US"}))
        return lambda: int(eventually(lambda: xdotool("search", "--onlyvisible", "--name", f"^{title} - ")))

    with ExitStack() as stack:
        yield browse


def test_chromiums_private_windows_are_black_and_its_ordinary_ones_are_not(browse, painter):
    ordinary = browse("News", GREEN, pop_up_at=50)()
    painter.place(ordinary, LEFT)
    await_drawn(GREEN, LEFT)
    with opened("screen", 20) as screen:
        assert watch(screen, lambda grab: showing(GREEN)(grab) and showing(BLUE)(grab)) == {GREEN, BLUE}

    # Opened straight onto a page while nothing recorded, and with its badge under another window.
    private = browse("Gift", SECRET, "--incognito")()
    painter.place(private, RIGHT)
    await_drawn(SECRET, Box(1100, 200, 1150, 250))
    polled = (Listed(Window("Page", "Google Chrome", box, handle), True) for handle, box in enumerate((LEFT, RIGHT)))
    assert hidden_when_polled(None, *polled) == [RIGHT]
    cover = painter.window(Box(850, 0, 1200, 100), RED, "Notes", "Editor")
    with opened("screen", 20) as screen:
        assert GREEN in watch(screen, showing(SECRET, RIGHT))
        painter.destroy(cover)

        # Opened while recording, with a pop-up, which has no badge.
        browse("Ring", SECRET, "--incognito", pop_up_at=900)
        watch(screen, showing(SECRET, Box(900, 450, 1100, 650)))

    # In full screen there is no toolbar, and a new recorder has only the mark to go by.
    xdotool("windowactivate", "--sync", private, "key", "F11")
    with opened("screen", 20) as screen:
        watch(screen, lambda grab: where(grab, SECRET).mean() > 0.9)

    with opened("window:News") as window:  # Under the private one.
        eventually(lambda: where(window.read(), GREEN).any() and not PRIVACY.hidden(SIZE, window.windows()))


def test_a_toolbar_is_left_alone_after_its_first_seconds_until_its_window_changes_size(monkeypatch):
    monkeypatch.setattr("oriel.capture.incognito.WATCH_US", 0)
    toolbars, top = Toolbars(), np.zeros((40, 40, 4), np.uint8)
    for _ in ("blank", "drawn"):
        assert toolbars.is_due(1, 500)
        assert not toolbars.is_incognito(1, top)
        top[0] = 255
    assert [toolbars.is_due(1, area) for area in (500, 900)] == [False, True]


def test_a_window_that_opened_as_private_stays_so_for_the_next_recorder_and_in_its_dialogs(painter):
    window = painter.window(LEFT, SECRET, "New Private Tab - Brave", "Brave-browser")
    painter.window(RIGHT, GREEN, "new private tab - Search - Brave", "Brave-browser")
    with opened("screen") as screen:
        watch(screen, showing(SECRET))
    painter.rename(window, "Gifts - Brave")
    with opened("screen") as screen:
        assert watch(screen, showing(GREEN)) == {GREEN}
    xdotool("windowminimize", window)
    eventually(lambda: not painter.is_shown(window))
    painter.window(Box(50, 500, 200, 600), SECRET, "Save", "Portal", owner=window, popup=True)
    with opened("screen") as screen:
        watch(screen, showing(SECRET))


def test_a_polled_desktop_remembers_a_private_window_until_it_closes(tmp_path):
    hidden = partial(hidden_when_polled, tmp_path)
    start = Window("New Private Tab - Brave", "brave", LEFT, id=7, process=100)
    later = Listed(replace(start, title="Gifts - Brave"), True)
    assert hidden(Listed(start, True)) == [LEFT]
    assert hidden(later._replace(shown=False)) == []
    assert hidden(later) == [LEFT]
    assert hidden(Listed(replace(later.window, process=101), True)) == []
    assert not list(tmp_path.glob("private-windows/*"))


@pytest.mark.parametrize(
    ("title", "program", "hidden"),
    [
        ("Password Manager - Chromium", "Chromium", True),
        ("chrome://password-manager/settings - Chromium", "Chromium", True),
        ("Google Passwort\xadmanager \u2013 Google Chrome", "Google-chrome", True),
        ("Gestionnaire de mots de passe de Google", "Google Chrome", True),
        ("Password Manager - Brave", "brave", True),
        ("Microsoft Password Manager and 2 more pages - Personal - Microsoft\u200b Edge", "msedge", True),
        ("Passwords \u2014 Mozilla Firefox", "firefox-esr", True),
        ("Passwords \u2014 Work \u2014 Mozilla Firefox", "firefox", True),
        ("Bitwarden", "Chromium", True),
        ("Password manager - Wikipedia - Chromium", "Chromium", False),
        ("Passwords - Search \u2014 Mozilla Firefox", "firefox", False),
        ("The best password manager - Chromium", "Chromium", False),
        ("Password Manager", "Editor", False),
    ],
)
def test_a_browsers_own_password_page_is_black_and_an_article_about_one_is_not(title, program, hidden):
    assert is_hidden(title, program) == hidden


@pytest.mark.parametrize(("title", "part"), [("Cre\u0301dit", "cr\xe9dit"), ("Cr\xe9dit", "cre\u0301dit")])
def test_an_excluded_title_matches_however_its_accents_are_written(title, part):
    assert Privacy([], Exclusions(titles=(part,))).hidden(SIZE, [Window(title, "Bank", LEFT)]) == [LEFT]


def test_a_window_deck_comes_back_to_its_window_after_a_gap_and_a_pause(painter, home):
    def shows(colour):
        look = eyes.look()
        return look.jpeg and np.abs(pixels(look).mean(axis=(0, 1)) - list(colour.to_bytes(3))).max() < 20

    game = painter.window(LEFT, GREEN, "Quarry", "Game")
    painter.window(RIGHT, RED, "Inbox: your Quarry account", "Mail")
    with Recorder("window:Quarry", home=home), Eyes(home) as eyes:
        assert shows(GREEN)
        xdotool("windowminimize", game)
        eventually(lambda: "hidden" in oriel("status").stdout)
        assert "was closed or hidden" in oriel("look").stdout
        assert not shows(RED)
        oriel("pause")
        painter.rename(game, "Level 2")
        xdotool("windowactivate", "--sync", game)
        oriel("resume")
        eventually(lambda: painter.fill(game, SIZE.box, BLUE) or shows(BLUE))
