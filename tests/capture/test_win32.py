"""The Windows back end, over stand-ins for DXGI and user32. tests/interop/systems runs the rest under Wine."""

import ctypes
import importlib
import sys
from collections import defaultdict
from contextlib import closing, contextmanager
from unittest.mock import MagicMock

import numpy as np
import pytest

from oriel.base.geometry import Box
from oriel.capture.desktop import Monitor
from oriel.capture.polled import PolledScreen
from oriel.capture.source import NO_DAMAGE, SourceUnavailable, Window
from oriel.capture.win32 import com
from oriel.capture.win32.duplication import Duplication
from tests.support.capture import FakeDesktop
from tests.support.dxgi import UNSUPPORTED, Dxgi

PLACE = Box(-64, 10, 0, 58)
GDI = np.full((48, 64, 4), 9, np.uint8)


def noise(seed):
    return np.random.default_rng(seed).integers(0, 256, GDI.shape, np.uint8)


@contextmanager
def screen_of(dxgi):
    desktop = FakeDesktop(
        monitors=lambda: [Monitor(PLACE, True)],
        windows=dict,
        stream_screen=lambda box, fps: Duplication(box, dxgi.load),
        grab_screen=lambda box: GDI,
    )
    try:
        with closing(PolledScreen(desktop, 1, 1000)) as screen:
            yield screen
    finally:
        assert (dxgi.references, dxgi.mapped, dxgi.acquired) == (0, 0, 0)


def test_what_was_drawn_and_moved_is_the_damage_and_the_pointer_is_none():
    dxgi = Dxgi(PLACE, noise(0))
    with screen_of(dxgi) as screen:
        dxgi.present(time=0)
        assert screen.read().pixels is GDI  # Until something is presented, the duplicate is black.
        dxgi.present(Box(0, 0, 1, 1))
        assert np.array_equal(screen.read().pixels, noise(0))
        dxgi.texture = noise(1)
        dxgi.present(time=0)
        assert [screen.read().damage, screen.read().damage] == [NO_DAMAGE, NO_DAMAGE]
        dxgi.present(Box(4, 5, 6, 7), Box(8, 5, 9, 6), moves=[Box(5, 20, 7, 30)])
        grab, expected = screen.read(), noise(0)
        expected[5:30, 4:9] = noise(1)[5:30, 4:9]
        assert grab.damage == Box(4, 5, 9, 30)
        assert np.array_equal(grab.pixels, expected)
        dxgi.present()  # With no rectangles, all may have changed.
        assert np.array_equal(screen.read().pixels, noise(1))


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turned_monitor_is_upright_and_so_is_its_damage(turns):
    dxgi = Dxgi(PLACE, np.rot90(noise(0), turns).copy(), rotation=turns + 1)
    with screen_of(dxgi) as screen:
        dxgi.present()
        assert np.array_equal(screen.read().pixels, noise(0))
        dxgi.texture[3:5, 10:17] ^= 255
        dxgi.present(Box(10, 3, 17, 5))
        grab = screen.read()
        assert grab.damage.area == 14
        assert np.array_equal(grab.pixels, np.rot90(dxgi.texture, -turns))


def test_an_hdr_desktop_gives_ordinary_windows_their_exact_colours_at_any_brightness():
    levels = noise(0)[..., :3] / 255
    light = np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
    dxgi = Dxgi(PLACE, np.ones(GDI.shape, np.float16))
    with screen_of(dxgi) as screen:
        for dxgi.white, white in ((1000, 1), (3000, 3), (6000, 6), (0, 6)):  # At last, Windows does not say.
            dxgi.texture[..., 2::-1] = light * white
            dxgi.texture[0, 0, :3] = (12.5, -0.2, np.nan)
            dxgi.present(Box(0, 0, 1, 1))
            shown = screen.read().pixels
            assert np.array_equal(shown[1:, :, :3], noise(0)[1:, :, :3])
            assert shown[0, 0].tolist() == [0, 0, 255, 255]


@pytest.mark.parametrize(
    ("refused", "falls_back"),
    [(["DuplicateOutput1"], False), (["DuplicateOutput1", "DuplicateOutput"], True), (["EnumOutputs"], True)],
)
def test_gdi_stands_in_only_where_no_duplication_is_to_be_had(refused, falls_back, caplog):
    dxgi = Dxgi(PLACE, noise(0))
    dxgi.refusals = dict.fromkeys(refused, UNSUPPORTED)
    dxgi.present()
    with screen_of(dxgi) as screen:
        assert (screen.read().pixels is GDI) == ("0x887A0004" in caplog.text) == falls_back


@pytest.mark.parametrize("call", ["AcquireNextFrame", "CreateTexture2D", "GetFrameDirtyRects", "Map"])
def test_a_duplication_that_never_gives_a_picture_yields_to_gdi(call):
    dxgi = Dxgi(PLACE, noise(0))
    with screen_of(dxgi) as screen:
        dxgi.refusals = {call: UNSUPPORTED}
        dxgi.present(Box(0, 0, 1, 1))
        assert screen.read().pixels is screen.read().pixels is GDI
        assert dxgi.references == 0


def test_a_duplication_that_fails_after_it_has_worked_is_opened_again():
    dxgi = Dxgi(PLACE, noise(0))
    with pytest.raises(SourceUnavailable, match="Map failed"), screen_of(dxgi) as screen:
        for dxgi.refusals in ({}, {"Map": UNSUPPORTED}):
            dxgi.present()
            screen.read()


def test_a_lock_or_a_new_mode_is_a_gap_and_no_reason_to_fall_back():
    dxgi = Dxgi(PLACE, noise(0))
    dxgi.frames = [com.DXGI_ERROR_ACCESS_LOST]
    with pytest.raises(SourceUnavailable, match="while locked"), screen_of(dxgi) as screen:
        screen.read()
    with pytest.raises(SourceUnavailable, match="its size or its colours"), screen_of(dxgi) as screen:
        for dxgi.texture in (noise(0), np.ones(GDI.shape, np.float16)):
            dxgi.present()
            screen.read()
    dxgi.refusals = {"DuplicateOutput1": com.E_ACCESSDENIED}
    with pytest.raises(SourceUnavailable, match="while locked"), screen_of(dxgi):
        pass


def filling(**fields):
    return lambda *arguments: [setattr(arguments[-1]._obj, *field) for field in fields.items()]


def desktop_with(monkeypatch, **functions):
    calls = defaultdict(MagicMock, {"GetAsyncKeyState": lambda _: 0} | functions)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        patch.setattr(ctypes, "WinDLL", str, raising=False)
        patch.setattr(ctypes, "WINFUNCTYPE", lambda *_: lambda what: what if callable(what) else calls[what[0]], False)
        module = importlib.import_module("oriel.capture.win32.desktop")
    del sys.modules[module.__name__]
    return module.WindowsDesktop()


@pytest.mark.parametrize(("swapped", "button"), [(0, "left"), (1, "right")])
def test_only_mouse_buttons_are_asked_about_and_a_window_is_placed_by_its_inside(monkeypatch, swapped, button):
    states = defaultdict(int)
    desktop = desktop_with(
        monkeypatch,
        GetAsyncKeyState=states.__getitem__,
        GetSystemMetrics=lambda _: swapped,
        GetCursorPos=filling(x=-5, y=7),
        ClientToScreen=filling(x=-1900, y=131),
        GetClientRect=filling(right=600, bottom=400),
    )
    pressed = []
    for states[1] in (-0x8000, -0x8000, 0, 1):  # Down, held, up, and a whole click between two calls.
        pressed.append(desktop.presses())
    assert pressed == [[button], [], [], [button]]
    assert {*states} == {1, 2, 4}
    assert (desktop.pointer(), desktop.place_of(Window("", "", PLACE))) == ((-5, 7), Box(-1900, 131, -1300, 531))


@pytest.mark.parametrize("guarded", [None, 3])
def test_a_store_app_goes_by_its_own_name_and_a_window_ends_where_it_is_seen_to(monkeypatch, guarded):
    def attribute(handle, which, answer, size):
        if which == 9:
            filling(right=1920, bottom=1040)(answer)

    programs = {1: "ApplicationFrameHost", 2: "ApplicationFrameHost", 3: "Enpass"}
    monkeypatch.setattr(
        "oriel.capture.desktop.executable_name", lambda handle, process: {guarded: "Enpass.exe"}[process]
    )
    desktop = desktop_with(
        monkeypatch,
        EnumChildWindows=lambda parent, each, _: [each(handle, 0) for handle in (3, 2)],
        EnumWindows=lambda each, _: each(1, 0),
        GetWindowThreadProcessId=lambda handle, answer: filling(value=handle)(answer),
        OpenProcess=lambda rights, inherit, process: None if process == guarded else process,
        QueryFullProcessImageNameW=lambda process, _, path, size: setattr(
            path, "value", f"C:\\{programs[process]}.exe"
        ),
        DwmGetWindowAttribute=attribute,
        GetWindowRect=filling(left=-8, top=-8, right=1928, bottom=1048),
        GetWindowLongW=lambda *_: 0,
        IsIconic=lambda _: 0,
    )
    assert desktop.windows()[1].window == Window("", "Enpass", Box(0, 0, 1920, 1040))
