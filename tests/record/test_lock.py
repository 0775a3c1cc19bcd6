"""Nothing is recorded while the screen is locked, and answers say so."""

import ctypes
import struct
import subprocess
import sys
import threading
from contextlib import closing, contextmanager, nullcontext, suppress
from types import SimpleNamespace

import pytest
from jeepney import DBusAddress, HeaderFields, MessageType, message_bus, new_method_return, new_signal
from jeepney.io.blocking import open_dbus_connection

from oriel import Recorder
from oriel.base.geometry import Box
from oriel.capture import lock
from oriel.capture.lock import ScreenLock
from tests.record.test_privacy import SECRET, secret_is_in, shows_secret, with_secret
from tests.support.capture import GREEN, painting
from tests.support.helpers import Device, attach, numbered, oriel, pixels
from tests.support.rigs import PATIENCE_S, eventually, need, next_line, running, session_bus, xvfb

NOTE = "recording is paused while the screen is locked"
WHOLE = Box(0, 0, 640, 360)
# A window with no name that covers the screen and holds the keyboard, as slock's does and a game's may.
COVER = """
import sys, time, xcffib, xcffib.xproto
open("/proc/self/comm", "w").write(sys.argv[1])
x = xcffib.connect()
x.core.CreateWindow(0, window := x.generate_id(), x.setup.roots[0].root, 0, 0, 640, 360, 0, 1, 0, 512, [1])
x.core.MapWindow(window)
print(x.core.GrabKeyboard(True, window, 0, 1, 1).reply().status, flush=True)
time.sleep(60)
"""


@pytest.fixture
def display(monkeypatch):
    with xvfb(WHOLE.size) as name:
        monkeypatch.setenv("DISPLAY", name)
        yield name


@pytest.fixture
def no_lingering(monkeypatch):
    monkeypatch.setattr(lock, "LINGER_SECONDS", 0.01)


def i3lock():
    return running("i3lock", "--nofork", "--color", bytes(map(int, SECRET)).hex())


def test_no_deck_records_under_i3lock(display, home, eyes):
    secret = int.from_bytes(bytes(map(int, SECRET)))
    with painting(display) as painter:
        chat = painter.window(Box(20, 20, 320, 220), GREEN, "Chat")
        with Recorder(["screen", "chat=window:Chat"], home=home, fps=60) as recorder:
            recorder.push("sim", numbered(1))
            with i3lock():
                look = eventually(lambda: None if (look := eyes.look()).jpeg else look)
                assert look.meta["notes"] == [NOTE]
                painter.fill(chat, Box(0, 0, 300, 200), secret)
                recorder.push("sim", with_secret(2))
                assert "the screen is locked" in oriel("status").stdout
                during = eyes.sessions().meta["sessions"][0]["seconds"]
                painter.fill(chat, Box(0, 0, 300, 200), GREEN)
            for deck in ("screen", "chat"):
                eventually(lambda deck=deck: (eyes.look(deck=deck).meta["at"] or 0) > during)
                assert "gap from" in eyes.replay(deck=deck).text
                assert "has a gap since" in eyes.frame(deck=deck, at=during).text
    assert not secret_is_in(home)


def test_a_camera_is_not_opened_under_a_lock(monkeypatch, display, home, eyes):
    device = Device(numbered(1))
    attach(monkeypatch, a=device)
    with closing(ScreenLock()) as screen, i3lock() as locker:
        eventually(screen.check)
        with Recorder("camera:a", home=home):
            assert (eyes.look().meta["notes"], device.opened) == ([NOTE], 0)
            locker.terminate()
            assert not shows_secret(pixels(eventually(lambda: look if (look := eyes.look()).jpeg else None)))


@pytest.mark.parametrize(("program", "locks"), [("slock", True), ("game", False), ("xclock", False)])
def test_only_a_locker_that_covers_the_screen_is_a_lock(display, program, locks):
    with (
        closing(ScreenLock()) as screen,
        running(sys.executable, "-c", COVER, program, stdout=subprocess.PIPE) as cover,
    ):
        assert next_line(cover) == b"0\n"
        assert screen.check() == locks


def test_xscreensaver_counts_while_it_locks_and_lives(display, no_lingering):
    with painting(display) as painter, closing(ScreenLock()) as screen:
        daemon = painter.window(Box(0, 0, 1, 1), GREEN, program="XScreenSaver", popup=True)
        for state, locks in (("BLANK", False), ("LOCK", True)):
            atom = painter._core.InternAtom(False, len(state), state).reply().atom
            painter._set(painter.root, "_SCREENSAVER_STATUS", "INTEGER", struct.pack("3I", atom, 0, 0), bits=32)
            assert screen.check() == locks
        painter.destroy(daemon)
        eventually(lambda: not screen.check())


@contextmanager
def service(address, name, answer):
    """Owns a name on the bus, and gives every call the signature and body that `answer` returns."""

    def serve():
        while not done.is_set():
            with suppress(TimeoutError):
                call = bus.receive(timeout=0.02)
                if call.header.message_type == MessageType.method_call:
                    bus.send(new_method_return(call, *answer(call.header.fields[HeaderFields.member], call.body)))

    with open_dbus_connection(address) as bus:
        bus.send_and_get_reply(message_bus.RequestName(name))
        done, thread = threading.Event(), threading.Thread(target=serve, daemon=True)
        thread.start()
        try:
            yield bus
        finally:
            done.set()
            thread.join(PATIENCE_S)


@pytest.mark.parametrize("name", ["org.freedesktop.ScreenSaver", "org.gnome.ScreenSaver"])
def test_a_screen_saver_is_followed(monkeypatch, tmp_path, no_lingering, name):
    with session_bus(tmp_path) as address:
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", address)
        with closing(ScreenLock()) as screen:
            assert not screen.locked
            with service(address, name, lambda *_: ("b", (True,))) as bus:
                eventually(screen.check)
                for active in (False, True):
                    bus.send(new_signal(DBusAddress("/ScreenSaver", interface=name), "ActiveChanged", "b", (active,)))
                    eventually(lambda active=active: screen.check() == active)
            eventually(lambda: not screen.check())


def test_the_hint_of_logind_is_followed(monkeypatch, tmp_path, no_lingering):
    hints = {"LockedHint": ("b", True)}
    session = DBusAddress("/org/freedesktop/login1/session/_32", interface="org.freedesktop.DBus.Properties")
    with session_bus(tmp_path) as address:
        monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", address)
        logind = service(address, "org.freedesktop.login1", lambda _, body: ("v", (hints[body[1]],)))
        with logind as bus, closing(ScreenLock()) as screen:
            assert screen.locked
            hints["LockedHint"] = ("b", False)
            bus.send(
                new_signal(session, "PropertiesChanged", "sa{sv}as", ("org.freedesktop.login1.Session", hints, []))
            )
            eventually(lambda: not screen.check())


def test_a_wayland_locker_counts_on_its_own_display(monkeypatch, tmp_path, no_lingering):
    (locker := tmp_path / "swaylock").symlink_to(need("sleep"))
    monkeypatch.setenv("WAYLAND_DISPLAY", str(tmp_path / "ours"))
    with closing(ScreenLock()) as screen, running(str(locker), 60, env={"WAYLAND_DISPLAY": "another"}):
        assert not screen.check()
        with running(str(locker), 60):
            eventually(screen.check)
        eventually(lambda: not screen.check())


@pytest.mark.parametrize(("session", "locks"), [(None, False), ({}, False), ({"CGSSessionScreenIsLocked": 1}, True)])
def test_macos_is_asked(monkeypatch, session, locks):
    monkeypatch.setitem(sys.modules, "Quartz", SimpleNamespace(CGSessionCopyCurrentDictionary=lambda: session))
    monkeypatch.setitem(sys.modules, "objc", SimpleNamespace(autorelease_pool=nullcontext))
    assert lock.MacSession().is_locked(exact=True) == locks


@pytest.mark.parametrize(("session", "flags", "locks"), [(1, 0, True), (1, 1, False), (1, -1, False), (0, 0, False)])
def test_windows_is_asked(session, flags, locks):
    level, padding, active = 1, 0, 0
    info, freed = (ctypes.c_int32 * 58)(level, padding, session, active, flags), []

    def query(server, which, kind, found, size):
        found.contents.value = ctypes.addressof(info)
        return True

    api = SimpleNamespace(WTSQuerySessionInformationW=query, WTSFreeMemory=freed.append)
    assert lock.WindowsSession(api).is_locked(exact=True) == locks
    assert [each.value for each in freed] == [ctypes.addressof(info)]
