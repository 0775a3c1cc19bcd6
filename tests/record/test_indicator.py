"""The notification and the tray's icon, on a bus and a display of the test's own."""

import importlib
import re
import subprocess
import sys
from contextlib import closing
from unittest.mock import MagicMock
from urllib.request import Request, urlopen

import pytest
from jeepney import DBusAddress, Properties, message_bus, new_method_call
from jeepney.io.blocking import open_dbus_connection
from jeepney.wrappers import unwrap_msg
from PIL import ImageGrab

from oriel import OrielError
from oriel.record.indicator import Indicator, wants_icon
from oriel.record.indicator.menu import Menu
from oriel.record.indicator.process import MacDesktop
from oriel.store import flags
from tests.record.test_lock import service
from tests.record.test_privacy import secret_is_in, settle, with_secret
from tests.support.helpers import mounted, oriel
from tests.support.rigs import PATIENCE_S, eventually, need, running, session_bus, xvfb

RED, GREY = (0xD9, 0x2B, 0x2B), (0x6B, 0x72, 0x80)


def ask(bus, message):
    return unwrap_msg(bus.send_and_get_reply(message, timeout=PATIENCE_S))


def test_a_server_that_starts_recording_shows_a_notification_and_an_icon_that_pauses(home, tmp_path):
    def shows(colour):
        return colour in {each for _, each in ImageGrab.grab((0, 0, 30, 30), xdisplay=display).getcolors(900)}

    def choose_first():
        words = ["mousemove", "12", "12", "click", "1", "sleep", "0.2", "mousemove", "60", "55", "click", "1"]
        subprocess.run([need("xdotool"), *words], env=env, check=True, timeout=PATIENCE_S)

    settle(home, 'decks = ["demo"]\nfps = 1')
    with xvfb((640, 360)) as display, session_bus(tmp_path) as address, (tmp_path / "shown").open("w") as log:
        env = {"DISPLAY": display, "DBUS_SESSION_BUS_ADDRESS": address, "HOME": str(tmp_path)}
        tray = running("trayer", "--edge", "top", "--align", "left", "--widthtype", "request", env=env)
        with running("dunst", "-print", env=env, stdout=log), tray, open_dbus_connection(address) as bus:
            eventually(lambda: ask(bus, message_bus.NameHasOwner("org.freedesktop.Notifications"))[0])
            with mounted(home, "--record", env=env) as mount:
                try:
                    eventually(lambda: f"oriel pause --home {home}" in (tmp_path / "shown").read_text())
                    eventually(lambda: shows(RED))
                    choose_first()
                    eventually(lambda: shows(GREY))
                    assert mount.call("look").meta["notes"] == ["recording is paused"]
                finally:
                    oriel("stop")
                eventually(lambda: not shows(GREY))


def test_a_tray_that_starts_later_is_given_the_icon_and_its_menu(monkeypatch, home, tmp_path, recorder):
    def labels():
        _, (_, _, lines) = ask(bus, new_method_call(menu, "GetLayout", "iias", (0, -1, [])))
        return {line[1]["label"][1]: line[0] for _, line in lines}

    def click(label):
        line = eventually(lambda: labels().get(label))
        ask(bus, new_method_call(menu, "Event", "isvu", (line, "clicked", ("s", ""), 0)))

    items = []
    with session_bus(tmp_path) as address, open_dbus_connection(address) as bus:
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", address)
        monkeypatch.setenv("WAYLAND_DISPLAY", str(tmp_path / "none"))
        with closing(Indicator(home, ["sim"])) as indicator:
            indicator.show(None)
            eventually(lambda: len(ask(bus, message_bus.ListNames())[0]) == 3)
            with service(address, "org.kde.StatusNotifierWatcher", lambda _, body: items.extend(body) or ()):
                (name,) = eventually(lambda: items)
            item = DBusAddress("/StatusNotifierItem", name, "org.kde.StatusNotifierItem")
            menu = DBusAddress(ask(bus, Properties(item).get("Menu"))[0][1], name, "com.canonical.dbusmenu")
            assert list(labels()) == ["Oriel is recording sim", "Pause", "Forget the last 5 minutes", "Open the viewer"]
            click("Pause")
            indicator.show(eventually(recorder.pause_reason))
            eventually(lambda: ask(bus, Properties(item).get("Title"))[0][1] == "Oriel is paused")
            click("Resume")
            eventually(lambda: not flags.is_on(home, "paused"))
        eventually(lambda: not ask(bus, message_bus.NameHasOwner(name))[0])


def test_an_indicator_that_has_died_stops_nothing(home):
    with closing(Indicator(home, ["sim"], announce=True)) as indicator:
        indicator._process.kill()
        assert indicator._process.wait(PATIENCE_S)
        indicator.show("paused")


def test_the_menu_forgets_and_says_so(home, recorder, eyes):
    recorder.push("sim", with_secret(1))
    told = []
    Menu(home, "sim", lambda *notice: told.append(notice)).items()[1].act()
    assert told[0][0] == "Oriel has forgotten the last 5 minutes"
    assert not secret_is_in(home)
    with pytest.raises(OrielError):
        eyes.frame()


def test_the_browser_is_led_to_the_viewer_without_the_token_on_its_command_line(monkeypatch, home, recorder):
    opened, page = [], home / "viewer.html"
    monkeypatch.setattr("webbrowser.open", lambda url: opened.append(url) or True)
    with closing(Menu(home, "sim", print)) as menu:
        for _ in range(2):
            menu.items()[2].act()
        assert (opened, page.stat().st_mode & 0o077) == ([page.as_uri()] * 2, 0)
        url, token = re.search(r'url=(http://127\.0\.0\.1:\d+)/#token=(.+)"', page.read_text()).groups()
        with urlopen(
            Request(f"{url}/api/status", headers={"Authorization": f"Bearer {token}"}), None, PATIENCE_S
        ) as reply:
            assert reply.status == 200
    assert not page.exists()


@pytest.mark.parametrize(("desktop", "wanted"), [("ubuntu:GNOME", False), ("KDE", False), ("sway", True)])
def test_a_wayland_desktop_with_its_own_indicator_gets_no_icon(monkeypatch, desktop, wanted):
    monkeypatch.setenv("WAYLAND_DISPLAY", "none")
    monkeypatch.setenv("XDG_CURRENT_DESKTOP", desktop)
    assert wants_icon() == wanted


def test_on_macos_the_words_are_no_part_of_the_script(monkeypatch):
    monkeypatch.setattr(subprocess, "run", run := MagicMock())
    MacDesktop().notify("Oriel", 'a "folder"')
    _, _, script, *words = run.call_args.args[0]
    assert (words, "folder" in script) == (["Oriel", 'a "folder"'], False)


def test_on_windows_the_icon_notifies_and_its_menu_pauses(monkeypatch, home):
    for name in ("win32con", "win32event", "win32gui"):
        monkeypatch.setitem(sys.modules, name, MagicMock(error=OSError))
    win32 = importlib.import_module("oriel.record.indicator.win32")
    del sys.modules[win32.__name__]
    gui = win32.win32gui
    gui.configure_mock(**{"GetCursorPos.return_value": (5, 5), "TrackPopupMenu.return_value": 1})
    gui.Shell_NotifyIcon.side_effect = [OSError, None, None]
    desktop = win32.WindowsDesktop()
    menu = Menu(home, "screen", desktop.notify)
    menu.announce()
    desktop.show(menu, 0)
    _, (added, balloon), (changed, tip) = (call.args for call in gui.Shell_NotifyIcon.call_args_list)
    assert (added, changed, tip[5]) == (gui.NIM_ADD, gui.NIM_MODIFY, "Oriel is recording screen")
    assert "oriel pause" in balloon[6]
    gui.WNDCLASS().lpfnWndProc[win32._CLICK](1, 0, 0, win32.win32con.WM_RBUTTONUP)
    eventually(lambda: flags.is_on(home, "paused"))
