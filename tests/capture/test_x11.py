import os
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack

import numpy as np
import pytest

from tests.support import rigs

pytest.importorskip("xcffib", reason="X11 is recorded only on Linux")

from oriel.base.geometry import Box, Size
from oriel.capture.backends import survey_desktop
from oriel.capture.source import Source, SourceUnavailable
from oriel.capture.x11 import mirror
from tests.support.capture import BLUE, GREEN, RED, Painter, opened, painting, read_until, rgb_of, where

SIZE = Size(640, 480)
LEFT, RIGHT = Box(40, 60, 240, 200), Box(380, 260, 580, 400)


@pytest.fixture
def painter(monkeypatch) -> Iterator[Painter]:
    with rigs.xvfb(SIZE) as display, painting(display) as painter:
        monkeypatch.setenv("DISPLAY", display)
        yield painter


@pytest.fixture(params=["bare", "openbox"])
def desktop(request, painter) -> Iterator[Painter]:
    with ExitStack() as stack:
        if request.param == "openbox":
            stack.enter_context(rigs.window_manager(os.environ["DISPLAY"]))
        yield painter


def settle(source: Source) -> None:
    rigs.eventually(lambda: not source.read().damage.area)


def next_damage(source: Source) -> Box:
    return rigs.eventually(lambda: damage if (damage := source.read().damage).area else None)


def exposed(source: Source, grab, colour: int, name: str) -> bool:
    """Whether any pixel of that colour is left once every window with that title or program is blacked out."""
    left = where(grab, colour)
    for window in source.windows():
        if name in (window.title, window.program):
            left[window.box.slices] = False
    return bool(left.any())


def around_each_fetch(monkeypatch, before=lambda: None, after=lambda: None) -> None:
    fetch = mirror.Image.fetch
    monkeypatch.setattr(mirror.Image, "fetch", lambda *arguments: (before(), fetch(*arguments), after()))


def test_damage_is_just_what_was_drawn_and_a_still_screen_fetches_nothing(painter, monkeypatch):
    monkeypatch.setattr(mirror, "_AUDIT_EVERY_US", 10**12)
    with opened("screen") as screen:
        assert screen.read().damage == SIZE.box
        settle(screen)
        painter.fill(painter.root, LEFT, RED)
        assert next_damage(screen) == LEFT
        settle(screen)
        around_each_fetch(monkeypatch, lambda: pytest.fail("fetched"))
        grab = screen.read()
        assert where(grab, RED)[LEFT.slices].all()
        assert where(grab, RED).sum() == LEFT.area


def test_drawing_during_a_grab_stays_inside_the_damage_and_is_not_taken_for_a_missed_report(painter, monkeypatch):
    monkeypatch.setattr(mirror, "_AUDIT_EVERY_US", 0)
    rng = np.random.default_rng(1)

    def scribble():
        painter.fill(painter.root, Box.at(*rng.integers(0, 400, 2), Size(30, 70)), int(rng.integers(1 << 24)))

    with opened("screen") as screen:
        known = rgb_of(screen.read())
        around_each_fetch(monkeypatch, scribble, scribble)
        for _ in range(15):
            grab = screen.read()
            known[grab.damage.slices] = rgb_of(grab)[grab.damage.slices]
            assert np.array_equal(known, rgb_of(grab))


def test_a_server_that_fails_to_report_damage_is_polled(painter, monkeypatch):
    monkeypatch.setattr(mirror, "_AUDIT_EVERY_US", 0)
    monkeypatch.setattr(mirror.Mirror, "_take_damage", lambda _: [])
    with opened("screen") as screen:
        settle(screen)
        painter.fill(painter.root, LEFT, RED)
        assert read_until(screen, RED).damage is None
        painter.fill(painter.root, LEFT, BLUE)
        assert where(screen.read(), BLUE).any()


def test_monitors_count_from_the_primary_and_a_missing_one_lists_the_others(painter):
    for name, shape in (("left", "400/1x480/1+0+0"), ("*right", "240/1x300/1+400+100")):
        subprocess.run(
            [rigs.need("xrandr"), "--setmonitor", name, shape, "screen" if name == "left" else "none"],
            check=True,
            timeout=rigs.PATIENCE_S,
        )
    painter.window(Box(350, 150, 450, 200), RED, "Astride", "Test")
    with opened("screen") as primary, opened("screen:2") as second:
        assert rgb_of(primary.read()).shape == (300, 240, 3)
        assert rgb_of(second.read()).shape == (480, 400, 3)
        assert [window.box for window in primary.windows()] == [Box(0, 50, 50, 100)]
        assert where(primary.read(), RED)[50:100, :50].all()
        with pytest.raises(SourceUnavailable, match=r"no screen:3.*screen:1 \(240x300\), screen:2 \(400x480\)"):
            opened("screen:3")
        subprocess.run(["xrandr", "--delmonitor", "right"], check=True, timeout=rigs.PATIENCE_S)
        with pytest.raises(SourceUnavailable, match="changed size, and is now 400x480"):
            rigs.eventually(lambda: not primary.read())


def test_a_killed_server_is_a_drop_and_its_successor_is_recorded_at_its_own_size(monkeypatch, capfd):
    with ExitStack() as server:
        monkeypatch.setenv("DISPLAY", server.enter_context(rigs.xvfb(SIZE)))
        with opened("screen") as screen:
            screen.read()
            server.close()
            with pytest.raises(SourceUnavailable, match="has closed"):
                screen.read()
    with rigs.xvfb((801, 601)) as display:
        monkeypatch.setenv("DISPLAY", display)
        with opened("screen") as screen:
            assert rgb_of(screen.read()).shape == (601, 801, 3)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(("display", "cause"), [("", "neither DISPLAY nor"), ("nonsense", "Cannot connect")])
def test_an_absent_display_is_named(monkeypatch, display, cause):
    monkeypatch.setenv("DISPLAY", display)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    monkeypatch.delenv("XDG_SESSION_TYPE", raising=False)
    with pytest.raises(SourceUnavailable, match=cause):
        opened("screen")


def test_windows_are_listed_bottom_to_top_with_their_frames(desktop, request):
    desktop.window(LEFT, RED, "Vault – 금고", "KeePassXC")  # noqa: RUF001
    with opened("screen") as screen:
        desktop.window(RIGHT, BLUE, "Notes", "Editor")
        grab = read_until(screen, BLUE)
        names = [(window.title, window.program) for window in screen.windows() if window.title]
        assert names[-2:] == [("Vault – 금고", "KeePassXC"), ("Notes", "Editor")]  # noqa: RUF001
        assert not exposed(screen, grab, RED, "KeePassXC")
        assert not exposed(screen, grab, BLUE, "Notes")
        has_title_bar = screen.windows()[-1].box.size.height > RIGHT.size.height
        assert has_title_bar == ("openbox" in request.node.name)
    assert [window.program for window in survey_desktop()[1]] == ["KeePassXC", "Editor"]


@pytest.mark.parametrize("kind", ["menu", "dialog"])
def test_a_pop_up_is_listed_under_its_owners_names(desktop, kind):
    owner = desktop.window(LEFT, GREEN, "Private Browsing", "Firefox")
    with opened("screen") as screen:
        desktop.window(RIGHT, RED, **({"popup": True} if kind == "menu" else {"title": "Save", "owner": owner}))
        grab = read_until(screen, RED)
        assert not exposed(screen, grab, RED, "Firefox")
        assert not exposed(screen, grab, RED, "Private Browsing")


def test_a_new_title_is_damage_and_so_is_the_end_of_the_old_one(painter, monkeypatch):
    window = painter.window(LEFT, RED, "Private", "Firefox")
    with opened("screen") as screen:
        settle(screen)
        monkeypatch.setattr("oriel.capture.desktop.LINGER_US", 10**12)
        painter.rename(window, "News")
        assert next_damage(screen) == LEFT
        assert [each.title for each in screen.windows()] == ["Private", "News"]
        monkeypatch.setattr("oriel.capture.desktop.LINGER_US", 0)
        painter.rename(window, "Sport")
        rigs.eventually(lambda: screen.read() and screen.windows()[-1].title == "Sport")
        assert next_damage(screen) == LEFT
        assert "News" not in [each.title for each in screen.windows()]


def test_a_window_that_is_named_only_after_it_is_shown_in_a_frame_is_listed(painter):
    inner = painter.window(LEFT.size.box, RED, parent=painter.window(LEFT, BLUE))
    with opened("screen") as screen:
        settle(screen)
        painter.rename(inner, "Secret")
        assert next_damage(screen) == LEFT
        assert not exposed(screen, screen.read(), RED, "Secret")


@pytest.mark.parametrize("trick", ["moves", "is hidden", "flashes", "comes and goes", "changes its title"])
def test_a_window_in_the_grab_is_listed_even_if_it(trick, painter, monkeypatch):
    monkeypatch.setattr("oriel.capture.desktop.LINGER_US", 0)
    window = painter.window(LEFT, RED, "Secret", "Vault")
    made = []
    start, before, after = {
        "moves": (None, lambda: painter.place(window, RIGHT), lambda: painter.place(window, LEFT)),
        "is hidden": (None, None, lambda: painter.hide(window)),
        "flashes": (lambda: painter.hide(window), lambda: painter.show(window), lambda: painter.hide(window)),
        "comes and goes": (
            None,
            lambda: made.append(painter.window(RIGHT, RED, "Secret", "Vault")),
            lambda: painter.destroy(made.pop()),
        ),
        "changes its title": (
            lambda: (painter.rename(window, "Plain"), painter.fill(window, SIZE.box, BLUE)),
            lambda: (painter.rename(window, "Secret"), painter.fill(window, SIZE.box, RED)),
            lambda: (painter.fill(window, SIZE.box, BLUE), painter.rename(window, "Plain")),
        ),
    }[trick]
    if start:
        start()
    befores, afters = [before], [after]

    def once(actions):
        return lambda: actions and (action := actions.pop()) and action()

    with opened("screen") as screen:
        around_each_fetch(monkeypatch, once(befores), once(afters))
        assert not exposed(screen, screen.read(), RED, "Secret")
        assert not afters


def test_a_window_is_recorded_whole_while_covered_and_off_the_screen(desktop):
    window = desktop.window(Box(500, 60, 701, 201), GREEN, "My Game", "Game", border=3)
    desktop.window(Box(480, 40, 600, 150), RED, "oriel record window:my g", "Terminal")
    with opened("window:my g") as source:
        grab = source.read()
        assert where(grab, GREEN).all()
        assert rgb_of(grab).shape == (141, 201, 3)
        rigs.eventually(lambda: not source.read().damage.area and len(source.windows()) == 1)
        desktop.fill(window, Box(10, 20, 30, 50), BLUE)
        assert next_damage(source) == Box(10, 20, 30, 50)
        assert where(source.read(), BLUE)[20:50, 10:30].all()
        assert [(each.title, each.box) for each in source.windows()] == [("My Game", Box(0, 0, 201, 141))]


def test_a_resized_or_closed_window_is_a_drop(desktop):
    window = desktop.window(LEFT, GREEN, "Game", "Game")
    with opened("window:game") as source:
        desktop.place(window, Box(0, 40, 300, 240))
        with pytest.raises(SourceUnavailable, match="is now 300x200"):
            rigs.eventually(lambda: not source.read())
    with opened("window:game") as source:
        desktop.destroy(window)
        with pytest.raises(SourceUnavailable, match="closed"):
            rigs.eventually(lambda: not source.read())
    with pytest.raises(SourceUnavailable, match="No window on show has 'game'"):
        opened("window:game")
