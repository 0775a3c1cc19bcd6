"""Windows, the pointer and clicks on a real X desktop of two monitors, and clicking by what the answers say."""

import re
import subprocess
from contextlib import ExitStack, closing
from types import SimpleNamespace

import numpy as np
import pytest
import xcffib
from xcffib import xproto

from oriel import OrielError, Recorder
from oriel.base.geometry import Box, Size
from oriel.store.desktop import DesktopReader
from oriel.store.sessions import find_session
from oriel.store.store import Store
from tests.support.capture import GREEN, RED, painting
from tests.support.helpers import mounted, pixels
from tests.support.rigs import PATIENCE_S, eventually, need, window_manager, xvfb

MONITORS = {"*first": "1920/1x1080/1+0+0", "second": "1440/1x900/1+1920+120"}
WINDOWS = {"Ledger": Box(300, 200, 1700, 1000), "Gauges": Box(2100, 300, 3000, 800)}
BUTTON = Box.at(731, 377, Size(14, 14))
SUM = r"(?:\((-?\d+),(-?\d+)\) \+ )?(?:([\d.]+)\*)?"


def on_desktop(text, x, y, unit="picture", side=""):
    """Worked out as a reader would, from the text alone."""
    line = re.search(rf"^{side}(?:moved, so now )?desktop xy.*", text, re.MULTILINE)[0]
    dx, dy, factor = re.search(rf"= {SUM}{unit} xy", line).groups()
    return round(int(dx or 0) + float(factor or 1) * x), round(int(dy or 0) + float(factor or 1) * y)


def spot(answer, colour):
    rows, columns = np.nonzero((np.abs(pixels(answer) - np.array([*colour.to_bytes(3)])) < 60).all(axis=2))
    return (columns.mean() + 0.5, rows.mean() + 0.5) if len(rows) else None


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    home = tmp_path_factory.mktemp("desk")
    with ExitStack() as stack:
        display = stack.enter_context(xvfb(Size(3360, 1080)))
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("DISPLAY", display)

        def run(program, *words):
            subprocess.run([need(program), *map(str, words)], check=True, timeout=PATIENCE_S, capture_output=True)

        for name, shape in MONITORS.items():
            run("xrandr", "--setmonitor", name, shape, "screen" if name == "*first" else "none")
        stack.enter_context(window_manager(display))
        painter, listener = stack.enter_context(painting(display)), xcffib.connect(display)
        stack.callback(listener.disconnect)
        windows = {title: painter.window(box, 0xF0F0F0, title, "Office") for title, box in WINDOWS.items()}
        buttons = {
            colour: painter.window(BUTTON, colour, parent=window)
            for colour, window in zip((RED, GREEN), windows.values(), strict=True)
        }
        for button in buttons.values():
            listener.core.ChangeWindowAttributesChecked(
                button, xproto.CW.EventMask, [xproto.EventMask.ButtonPress]
            ).check()

        def click(x, y):
            """The colour of the button that it hit."""
            run("xdotool", "mousemove", x, y, "click", 1)
            pressed = eventually(listener.poll_for_event).event
            return next(colour for colour, button in buttons.items() if button == pressed)

        stack.enter_context(Recorder(["one=screen", "two=screen:2", "app=window:Gauges"], home=home, read_text=False))
        mount = stack.enter_context(mounted(home))
        yield SimpleNamespace(home=home, run=run, click=click, painter=painter, windows=windows, call=mount.call)


def showing(desk, colour, tool="look", **arguments):
    return eventually(lambda: spot(answer := desk.call(tool, **arguments), colour) and answer)


@pytest.mark.parametrize(
    ("colour", "tool", "arguments", "side"),
    [
        (RED, "look", {"deck": "one"}, ""),
        (GREEN, "look", {"deck": "two"}, ""),
        (GREEN, "look", {"deck": "app"}, ""),
        (GREEN, "frame", {"deck": "two"}, ""),
        (RED, "look", {}, "left "),
        (GREEN, "look", {}, "right "),
        (RED, "crop", {"box": "window:ledger"}, ""),
        (GREEN, "crop", {"box": "window:gauges"}, ""),
    ],
)
def test_a_14_px_button_is_clicked_from_one_answer(desk, colour, tool, arguments, side):
    answer = showing(desk, colour, tool, **arguments)
    assert desk.click(*on_desktop(answer.text, *spot(answer, colour), side=side)) == colour
    assert not answer.meta["notes"] or tool == "crop"


def test_unchanged_stays_one_line_until_the_window_moves(desk):
    first = showing(desk, GREEN, deck="app")
    still = desk.call("look", deck="app", since=first.look_id)
    assert len(still.text.splitlines()) == 2
    desk.painter.place(desk.windows["Gauges"], WINDOWS["Gauges"].moved(-90, 70))
    eventually(lambda: desk.call("look", deck="app").meta["origin"] != first.meta["origin"])
    moved = desk.call("look", deck="app", since=still.look_id)
    assert moved.jpeg is None
    assert desk.click(*on_desktop(moved.text, *spot(first, GREEN))) == GREEN
    assert len(desk.call("look", deck="app", since=moved.look_id).text.splitlines()) == 2


def test_the_pointer_and_the_front_window_are_known_now_and_in_the_past(desk):
    def point_at(colour, deck, title):
        answer = showing(desk, colour, deck=deck)
        x, y = on_desktop(answer.text, *spot(answer, colour))
        desk.click(x, y)
        place = [x - answer.meta["origin"][0], y - answer.meta["origin"][1]]
        eventually(lambda: desk.call("look", deck=deck).meta["pointer"] == place)
        eventually(lambda: desk.call("crop", box="window").meta["window"]["title"] == title)
        return desk.call("look", deck=deck)

    earlier, later = point_at(RED, "one", "Ledger"), point_at(GREEN, "two", "Gauges")
    assert 'front window "Ledger" of "Office"' in earlier.text
    assert desk.call("look", deck="one").meta["pointer"] is None
    for when, colour, title in (
        ({}, GREEN, "Gauges"),
        ({"ref": earlier.look_id}, RED, "Ledger"),
        ({"at": earlier.meta["at"]}, RED, "Ledger"),
    ):
        crop = desk.call("crop", box="pointer", **when)
        assert f'in window "{title}"' in crop.text
        told = [*map(int, re.search(r"pointer at picture (\d+),(\d+)", crop.text).groups())]
        assert told == pytest.approx(spot(crop, colour), abs=3)
    assert desk.call("crop", box="window", ref=earlier.look_id).meta["box"] == earlier.meta["window"]["box"]
    assert desk.call("replay", box="window:gauges").meta["decks"] == ["two"]
    assert desk.call("look", box="pointer", since=later.look_id).meta["decks"] == ["two"]
    with pytest.raises(OrielError, match='no window on show has "mail"'):
        desk.call("crop", box="window:Mail")
    assert re.search(r'one (window|visible) "Ledger \(Office\)"', desk.call("watch", query="ledger").text)


def test_a_click_is_kept_where_it_was_made_and_the_wheel_and_keys_are_not(desk):
    start_us = round(desk.call("look").meta["at"] * 1e6)
    desk.run("xdotool", "mousemove", 500, 400, "click", 4, "key", "a", "click", 3, "mousemove", 900, 900)
    with closing(Store(desk.home)) as store:
        deck = find_session(store, 1, []).decks[0]
        clicks = eventually(lambda: [one for one in DesktopReader(store, deck).clicks(start_us, 2**60) if one.x == 500])
    assert [click[1:] for click in clicks] == [(500, 400, "right")]


def test_a_replay_rings_a_click_and_names_the_window_of_each_tile(desk):
    start = desk.call("look", deck="one").meta["at"]
    desk.run("xdotool", "sleep", 2.5, "mousemove", 1200, 700, "click", 3, "sleep", 0.3)
    result = desk.painter.window(Box(100, 100, 500, 400), 0x204060, "Result", "Office")
    eventually(lambda: desk.call("look", deck="one").meta["window"]["title"] == "Result")
    desk.run("xdotool", "sleep", 0.7)
    answer = desk.call("replay", deck="one", seconds=desk.call("look", deck="one").meta["at"] - start)
    desk.painter.destroy(result)
    assert "rings mark 1 of 1 clicks" in answer.text
    assert re.search(r'^in "Ledger \(Office\)" t1.*; "Result \(Office\)" t\d', answer.text, re.MULTILINE)
    red, green, blue = np.moveaxis(pixels(answer).astype(int), 2, 0)
    assert np.count_nonzero((red - green > 60) & (blue - green > 25)) > 20


def test_an_excluded_window_leaves_no_name_and_no_click(desk):
    vault = desk.painter.window(Box(50, 50, 280, 250), 0x808080, "Quokka bank", "KeePassXC")
    dialog = desk.painter.window(Box(50, 400, 280, 600), 0x808080, "Quokka PIN", "Prompter", owner=vault)
    desk.run("xdotool", "mousemove", 123, 177, "click", 1)
    eventually(lambda: (meta := desk.call("look", deck="one").meta)["window"] is None and meta["pointer"] is None)
    for window in (dialog, vault):
        desk.painter.destroy(window)
    eventually(lambda: desk.call("look", deck="one").meta["window"])
    stored = b"".join(path.read_bytes() for path in desk.home.rglob("*") if path.is_file()).lower()
    assert b"ledger" in stored
    assert not re.search(rb"quokka|keepass|prompter|click\t\[123,177", stored)
